import { hashOf } from '../../git/objects.ts'
import type { Repository } from '../../repository/repository.ts'

/** Where the content that a state names by hash is kept. */
export interface Blobs {
  put(data: Buffer): string
  get(hash: string): Buffer
}

export function storedBlobs({ objects }: Repository): Blobs {
  return { put: (data) => objects.put('blob', data), get: (hash) => objects.read('blob', hash) }
}

/** Reads from the store, but keeps new content in memory, so that it works on a full disk. */
export function temporaryBlobs({ objects }: Repository): Blobs {
  const added = new Map<string, Buffer>()
  return {
    put(data) {
      const hash = hashOf('blob', data)
      added.set(hash, data)
      return hash
    },
    get: (hash) => added.get(hash) ?? objects.read('blob', hash),
  }
}
