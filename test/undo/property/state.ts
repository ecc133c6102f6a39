// Reads the worktree and git's state from the disk, without any of Belay's code and without starting a process.
import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs'

/**
 * A value for each slot. A file's slot is its path, and its value is `kind mode`, a newline and the content. A slot of
 * git's state is `repository|kind|name`, with the kinds and names that a report uses.
 */
export type State = ReadonlyMap<string, string>

export const isGitSlot = (slot: string) => slot.includes('|')
export const isFolder = (value?: string) => value?.startsWith('folder') === true
export const isFile = (value?: string) => value?.startsWith('file') === true
export const isFileOrLink = (value?: string) => value !== undefined && !isFolder(value)
export const headerOf = (value?: string) => value?.slice(0, value.indexOf('\n'))
export const contentOf = (value = '') => value.slice(value.indexOf('\n') + 1)
export const linesOf = (value?: string) => contentOf(value).split('\n').filter(Boolean)
export const isWithin = (folder: string, path: string) => `${path}/`.startsWith(`${folder}/`)

/** The path of a file, or of the `.git` that the slot is part of. */
export const pathOf = (slot: string) => slot.split('|')[0]

export function slotsThatDiffer(a: State, b: State): string[] {
  return [...new Set([...a.keys(), ...b.keys()])].filter((slot) => a.get(slot) !== b.get(slot)).sort()
}

export function readState(root: string): State {
  const state = new Map<string, string>()
  const visit = (prefix: string) => {
    for (const name of readdirSync(`${root}/${prefix}`)) {
      const [path, absolute] = [prefix + name, `${root}/${prefix}${name}`]
      if (name === '.git') {
        readRepository(absolute, (kind, name, value) => state.set(`${path}|${kind}|${name}`, value))
        continue
      }
      const stats = lstatSync(absolute)
      const mode = (stats.mode & 0o777).toString(8)
      if (stats.isSymbolicLink()) state.set(path, `link\n${readlinkSync(absolute)}`)
      else if (stats.isFile()) state.set(path, `file ${mode}\n${readFileSync(absolute, 'utf8')}`)
      else {
        state.set(path, `folder ${mode}\n`)
        visit(`${path}/`)
      }
    }
  }
  visit('')
  return state
}

const OPERATION = /^(MERGE_(HEAD|MSG|MODE)|CHERRY_PICK_HEAD|rebase-merge|rebase-apply)$/

function readRepository(gitDir: string, set: (kind: string, name: string, value: string) => void): void {
  const read = (name: string) => (existsSync(`${gitDir}/${name}`) ? readFileSync(`${gitDir}/${name}`, 'utf8') : '')
  const list = (name: string) => (existsSync(`${gitDir}/${name}`) ? readdirSync(`${gitDir}/${name}`).sort() : [])
  const names = list('')
  set('repository', '', 'present')
  set('head', '', read('HEAD'))
  set('config', '', read('config'))
  for (const name of names) if (/^\.belay-|\.lock$/.test(name)) set('leftover', name, 'present')

  const refs = new Map([...read('packed-refs').matchAll(/^(\w+) refs\/(.*)$/gm)].map(([, id, ref]) => [ref, id]))
  for (const folder of ['heads', 'tags'])
    for (const name of list(`refs/${folder}`)) refs.set(`${folder}/${name}`, read(`refs/${folder}/${name}`).trim())
  for (const [ref, id] of refs) {
    const [folder, name] = ref.split('/')
    if (name) set(folder === 'heads' ? 'branch' : 'tag', name, id)
  }
  const stash = [...read('logs/refs/stash').matchAll(/^\w+ (\w+)/gm)].map(([, id]) => id)
  // Once the reflog has expired, the latest entry is still there, but `git stash list` no longer shows it.
  const latest = read('refs/stash').trim() || refs.get('stash')
  if (latest) set('stash', latest, 'unlisted')
  for (const id of stash) set('stash', id, 'listed')

  // A message alone is no operation: git leaves one behind after a command that fails.
  const operation = names.filter((name) => OPERATION.test(name))
  if (operation.some((name) => name !== 'MERGE_MSG' && name !== 'MERGE_MODE')) {
    const files = operation.flatMap((name) =>
      name.startsWith('rebase') ? list(name).map((inner) => `${name}/${inner}`) : name,
    )
    set('operation', '', files.map((name) => `${name}: ${read(name)}`).join('\n'))
  }
  if (names.includes('index'))
    for (const [path, stages] of readIndex(readFileSync(`${gitDir}/index`))) set('index', path, stages)
}

/** Each path's stages, modes and blobs, from an index of version 2 or 3. */
function readIndex(bytes: Buffer): Map<string, string> {
  if (bytes.readUInt32BE(4) > 3) throw new Error('The index has a version that the test cannot read.')
  const entries = new Map<string, string>()
  for (let left = bytes.readUInt32BE(8), at = 12; left > 0; left--) {
    const flags = bytes.readUInt16BE(at + 60)
    const start = at + (flags & 0x4000 ? 64 : 62)
    const end = bytes.indexOf(0, start)
    const path = bytes.toString('utf8', start, end)
    const entry = `${(flags >> 12) & 3} ${bytes.readUInt32BE(at + 24).toString(8)} ${bytes.toString('hex', at + 40, at + 60)};`
    entries.set(path, (entries.get(path) ?? '') + entry)
    at += (end - at + 8) & ~7
  }
  return entries
}
