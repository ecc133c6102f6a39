// A project's instructions for the model: AGENTS.md or CLAUDE.md, from the root of the repository down.
import { join, relative } from 'node:path'
import { BelayError, isInGit, messageOf, throwIfLinkDown } from '../../messages/index.ts'
import { localWorkspace, type SandboxPolicy } from '../../workspace/index.ts'
import { decodeText, startOf } from '../setup/text-file.ts'
import { farWorkspace } from '../setup/workspace.ts'
import { sayOnce } from './notices.ts'
import { pathFrom } from './paths.ts'
import { foldersDownTo } from './repository.ts'

/** How much of all the files goes into every request, in characters. */
const LIMIT = 64_000
const NAMES = ['AGENTS.md', 'CLAUDE.md']
/** What a link may lead to. A project could otherwise link to a file that the person adds later, such as `.env`. */
const DOCUMENT = /(\.(md|mdc|mdx|markdown|rst|txt)|\.\w+rules)$/i

export interface Instructions {
  /** Relative to the worktree. */
  name: string
  text: string
}

interface Found extends Instructions {
  /** Where its links lead. */
  target: string
}

/** The nearest file comes last. What is left out or cut is said on standard error. */
export async function instructionsFor(worktree: string, sandbox?: SandboxPolicy): Promise<Instructions[]> {
  const folders = await foldersDownTo(worktree)
  const [root = worktree] = folders
  // The files are read from the root, and the policy's paths are relative to the worktree.
  const policy = sandbox && { unreadable: sandbox.unreadable?.map((path) => pathFrom(worktree, path)) }
  const firstIn = async (folder: string): Promise<Found[]> => {
    for (const path of NAMES.map((name) => join(folder, name))) {
      const file = await read(root, path, policy)
      if (file?.text) return [{ ...file, name: relative(worktree, path) }]
    }
    return []
  }
  const found = (await Promise.all(folders.map(firstIn))).flat()
  return withinLimit(found.filter((file) => file === found.findLast(({ target }) => target === file.target)))
}

async function read(root: string, path: string, sandbox?: SandboxPolicy): Promise<Omit<Found, 'name'> | undefined> {
  const leaveOut = (why: string): undefined => void sayOnce(`${path} ${why}, so the model is not given it.`)
  try {
    // A read belongs to no session.
    const workspace = farWorkspace()?.toolsFor('') ?? localWorkspace
    const { kind, path: target, content } = await workspace.readFile({ worktree: root, path, sandbox })
    if (kind !== 'file') return undefined
    if (isInGit(target) || !DOCUMENT.test(target)) return leaveOut(`leads to ${target}, which is not a document`)
    // A character takes at most four bytes.
    return { target, text: decodeText(await startOf(content, 4 * LIMIT)).trim() }
  } catch (error) {
    throwIfLinkDown(error)
    const { code } = Object(error)
    if (code === 'ENOENT') return undefined
    if (code === 'outside-worktree') return leaveOut('leads outside the worktree and its repository')
    if (code === 'sandbox-refused') return leaveOut('is hidden by the sandbox')
    throw new BelayError('unreadable-instructions', `Cannot read ${path}: ${messageOf(error)}. Fix or remove it.`)
  }
}

/** Short files stay whole, and the long ones share what is left equally. */
function withinLimit(files: Instructions[]): Instructions[] {
  const shares = new Map<Instructions, number>()
  let left = LIMIT
  for (const [at, file] of files.toSorted((a, b) => a.text.length - b.text.length).entries()) {
    const share = Math.min(file.text.length, Math.floor(left / (files.length - at)))
    shares.set(file, share)
    left -= share
  }
  return files.map((file) => cut(file, shares.get(file) ?? 0))
}

function cut({ name, text }: Instructions, length: number): Instructions {
  if (text.length <= length) return { name, text }
  const start = text.slice(0, length).replace(/[\ud800-\udbff]$/, '')
  const lineEnd = start.lastIndexOf('\n')
  const kept = lineEnd > length / 2 ? start.slice(0, lineEnd) : start
  const [shown, limit] = [kept.length, LIMIT].map((count) => count.toLocaleString('en'))
  sayOnce(
    `The model is given only the first ${shown} characters of ${name}. All instructions together may have ${limit}.`,
  )
  return { name, text: `${kept}\n[${name} goes on. Read the file for the rest.]` }
}
