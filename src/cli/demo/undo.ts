import { appendFileSync, readdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import type { Runtime, Session } from '../../session/index.ts'
import { planUndo } from '../history/plan.ts'
import { reportLines } from '../history/report-lines.ts'
import { type Output, style } from '../terminal/index.ts'

const FILE = 'cart.mjs'
const HAND_EDIT = '// My own note: add shipping.\n'

/** Each path's text, or `null` for a folder. */
export type Tree = Record<string, string | null>

export function treeOf(folder: string): Tree {
  const read = (path: string) => (statSync(path).isDirectory() ? null : readFileSync(path, 'utf8'))
  const paths = readdirSync(folder, { recursive: true, encoding: 'utf8' })
  return Object.fromEntries(paths.map((path) => [path, read(join(folder, path))]))
}

/** Edits a file as a person would, and undoes the last turn. Tells whether the folder is `before` plus that edit. */
export async function editAndUndo(
  output: Output,
  session: Session,
  runtime: Runtime,
  worktree: string,
  before: Tree,
): Promise<boolean> {
  const show = (title: string): void => {
    output.print(title)
    output.print(readFileSync(join(worktree, FILE), 'utf8').trimEnd().replace(/^/gm, '  '))
    output.gap()
  }
  appendFileSync(join(worktree, FILE), HAND_EDIT)
  show(`The project is half migrated. Now a line is added to ${FILE} by hand:`)

  output.print(style('bold', '$ belay undo'))
  const plan = await planUndo(session, runtime, 'undo', { folder: worktree })
  if (!plan) return false
  output.print(reportLines(plan, await plan.carryOut(), 'done', 'belay ').join('\n'))
  output.gap()
  show(`${FILE} after the undo:`)
  return isDeepStrictEqual(treeOf(worktree), { ...before, [FILE]: before[FILE] + HAND_EDIT })
}
