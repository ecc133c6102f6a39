import { execFile } from 'node:child_process'
import { constants, openSync } from 'node:fs'
import { rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import type { Readable } from 'node:stream'
import { promisify } from 'node:util'
import { newId } from '../../messages/index.ts'
import { pipeReader } from '../../process/index.ts'

interface Pipe {
  reader: Readable
  /** A file descriptor, for the caller to close. */
  writer: number
}

/** Opens a real pipe. Node's own pipes are sockets, which Linux cannot open by name, so `echo > /dev/stderr` would fail. */
export async function openPipe(): Promise<Pipe> {
  const path = join(tmpdir(), newId('belay-pipe'))
  await promisify(execFile)('mkfifo', ['-m', '600', path])
  try {
    // Open the reading end first, because opening the writing end blocks until there is a reader.
    const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK)
    const writer = openSync(path, constants.O_WRONLY)
    return { reader: pipeReader(fd), writer }
  } finally {
    await rm(path)
  }
}
