import type { Stats } from 'node:fs'
import { FILE, LINK } from '../../git/modes.ts'
import type { Blobs } from '../state/blobs.ts'
import type { Files, StoredFile } from '../state/state.ts'
import type { FileCache } from './file-cache.ts'

/** What reading a git folder needs. */
export interface Source {
  cache: FileCache
  blobs: Blobs
}

export function readFile({ cache, blobs }: Source, path: string, isWatched = true): StoredFile | undefined {
  const store = (data: Buffer, stats: Stats): StoredFile => ({
    mode: stats.isSymbolicLink() ? LINK : FILE | (stats.mode & 0o777),
    hash: blobs.put(data),
  })
  return cache.read(path, store, isWatched)
}

/** The paths, relative to `root`, of everything but folders below `folder`. Links are not followed. */
export function pathsUnder(cache: FileCache, root: string, folder: string, isWatched = true): string[] {
  return cache.list(`${root}/${folder}`, isWatched).flatMap(({ name, isFolder }) => {
    const path = `${folder}/${name}`
    return isFolder ? pathsUnder(cache, root, path, isWatched) : path
  })
}

export function readFiles(source: Source, names: readonly string[], folderOf: (name: string) => string): Files {
  const files: Files = {}
  for (const name of names) {
    const file = readFile(source, `${folderOf(name)}/${name}`)
    if (file) files[name] = file
  }
  return files
}

/** Wraps a parser for a file that git would follow if it were a link. Belay writes through no link, so it refuses. */
export function unlessLink<T>(name: string, parse: (data: Buffer) => T): (data: Buffer, stats: Stats) => T {
  return (data, stats) => {
    if (stats.isSymbolicLink()) throw new Error(`its ${name} is a symbolic link`)
    return parse(data)
  }
}
