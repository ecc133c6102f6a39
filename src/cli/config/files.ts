// Finds and reads configuration files. Where there is none, no parser is loaded.
import { createHash } from 'node:crypto'
import { createReadStream } from 'node:fs'
import { stat } from 'node:fs/promises'
import { join } from 'node:path'
import { messageOf, throwIfLinkDown } from '../../messages/index.ts'
import { CONFIG_FILE_NAMES, PROJECT_CONFIG_FOLDER, personalConfigFolder } from '../../permissions/index.ts'
import { UsageError } from '../exit.ts'
import { placeName } from '../setup/places.ts'
import { decodeText, startOf } from '../setup/text-file.ts'
import { farWorkspace } from '../setup/workspace.ts'
import { inert } from './notices.ts'
import type { Origin, Setting } from './settings.ts'

const MAX_BYTES = 256 * 1024

export interface ConfigFile {
  /** Its path, as a person is to see it. */
  name: string
  /** Of the very bytes that the settings were made from. */
  digest: string
  settings: Setting[]
}

export interface ProjectFile extends ConfigFile {
  /** The folder that holds `.belay`. */
  folder: string
}

interface Candidate {
  origin: Origin
  /** Gives nothing if the file does not exist. */
  open(): Promise<AsyncIterable<Uint8Array> | undefined>
}

export function readPersonalFile(): Promise<ConfigFile | undefined> {
  const paths = CONFIG_FILE_NAMES.map((name) => join(personalConfigFolder(), name))
  return readOneOf(
    paths.map((path) => ({ origin: { type: 'personal', name: inert(path) }, open: () => openNear(path) })),
  )
}

/** With `--workspace`, `folder` is on the far side, and is read there. */
export async function readProjectFile(folder: string): Promise<ProjectFile | undefined> {
  const far = farWorkspace()
  const candidates = CONFIG_FILE_NAMES.map((name): Candidate => {
    const path = join(folder, PROJECT_CONFIG_FOLDER, name)
    return {
      origin: { type: 'project', name: inert(placeName(path, far)), folder },
      async open() {
        if (!far) return openNear(path)
        const { kind, content } = await far.toolsFor('').readFile({ worktree: folder, path })
        if (kind === 'missing') return undefined
        if (kind !== 'file') throw new Error('it is not a regular file')
        return content
      },
    }
  })
  const file = await readOneOf(candidates)
  return file && { ...file, folder }
}

async function openNear(path: string): Promise<AsyncIterable<Uint8Array>> {
  // Opening a pipe would wait for ever.
  if (!(await stat(path)).isFile()) throw new Error('it is not a regular file')
  return createReadStream(path)
}

async function readOneOf(candidates: Candidate[]): Promise<ConfigFile | undefined> {
  const read = await Promise.all(candidates.map(async (one) => ({ ...one, bytes: await bytesOf(one) })))
  const [first, second] = read.filter(({ bytes }) => bytes)
  if (!first?.bytes) return undefined
  const { origin, bytes } = first
  if (second) throw new UsageError(`Both ${origin.name} and ${second.origin.name} exist. Keep one of them.`)
  if (bytes.length > MAX_BYTES)
    throw new UsageError(`${origin.name} is larger than ${MAX_BYTES / 1024} KiB. Shorten it.`)
  const settings = (await import('./schema.ts')).settingsIn(decodeText(bytes), origin)
  return { name: origin.name, digest: createHash('sha256').update(bytes).digest('hex'), settings }
}

async function bytesOf({ origin, open }: Candidate): Promise<Uint8Array | undefined> {
  try {
    const content = await open()
    return content && (await startOf(content, MAX_BYTES))
  } catch (error) {
    throwIfLinkDown(error)
    if (['ENOENT', 'ENOTDIR', 'not-a-folder', 'invalid-worktree'].includes(Object(error).code)) return undefined
    // A service often runs as a user who may not look into the home folder that it has inherited.
    if (origin.type === 'personal' && Object(error).code === 'EACCES' && Object(error).syscall === 'stat')
      return undefined
    throw new UsageError(`Cannot read ${origin.name}: ${messageOf(error).replace(/\.$/, '')}. Fix or remove it.`)
  }
}
