import { diffRows, messageOf, revealed, stringAt } from '../../messages/index.ts'
import type { PermissionRequest } from '../../permissions/index.ts'
import { EXCERPT_NOTE, type FileChange, patchOf, planEdit, planWrite } from '../../tools/index.ts'
import { localWorkspace } from '../../workspace/index.ts'
import { farWorkspace } from '../setup/workspace.ts'
import { screenColumns, screenRows, style, wrap } from '../terminal/index.ts'
import { drawDiff } from './code/draw-diff.ts'
import { oneLine } from './words.ts'

/** The rows that a question and its answer take under the subject, with some to spare. */
const QUESTION_ROWS = 6
const BLANK_LINES = /\n(?:[ \t]*\n){3,}/g

interface Question {
  subject: string
  text: string
}

/** All that a call would do, with nothing hidden or cut, and the question to put under it. */
export async function questionAbout(request: PermissionRequest): Promise<Question> {
  const { subject, text } = await describe(request)
  const { length } = wrap(subject, screenColumns())
  if (length <= screenRows() - QUESTION_ROWS) return { subject, text }
  return { subject, text: `This takes ${length} rows. Scroll up to read all of it.\n${text}` }
}

async function describe(request: PermissionRequest): Promise<Question> {
  const { name, args } = request
  const command = stringAt(args, 'command')
  if (name === 'shell' && command !== undefined) {
    const { background, unsandboxed, privileged } = Object(args)
    const ways = [
      background && ' in the background',
      unsandboxed && ' OUTSIDE the sandbox',
      privileged && ', with sudo allowed',
    ]
    return { subject: commandOf(command), text: `Run this command${ways.filter(Boolean).join('')}?` }
  }
  const call = `${style('bold', revealed(name))} ${revealed(JSON.stringify(args) ?? '')}`
  try {
    const change = await changeOf(request)
    return change ? { subject: diffOf(change), text: 'Make this change?' } : { subject: call, text: 'Allow this call?' }
  } catch (error) {
    return { subject: `${call}\n${style('dim', `No diff: ${oneLine(messageOf(error))}`)}`, text: 'Allow this call?' }
  }
}

/** A run of blank lines is counted, so that it cannot push a part of the command out of the window. */
function commandOf(command: string): string {
  const counted = (run: string): string => `\n${style('yellow', `⋮ ${run.split('\n').length - 2} blank lines`)}\n`
  return `${style('yellow', '$')} ${revealed(command).replace(BLANK_LINES, counted).replaceAll('\n', '\n  ')}`
}

function changeOf(request: PermissionRequest): Promise<FileChange> | undefined {
  const { name, args, writes, worktree, sessionId = '' } = request
  if (!writes) return undefined
  const workspace = farWorkspace()?.toolsFor(sessionId) ?? localWorkspace
  if (name === 'edit') return planEdit(workspace, worktree, args as Parameters<typeof planEdit>[2])
  if (name === 'write') return planWrite(workspace, worktree, args as Parameters<typeof planWrite>[2])
  return undefined
}

function diffOf(change: FileChange): string {
  const title = `${style('bold', change.before === undefined ? 'Create' : 'Change')} ${revealed(change.path)}`
  const lines = diffRows(patchOf(change))
  // An excerpt's lines are counted from its own start, and not from the file's.
  const rows = change.excerpt ? lines.map(({ before: _, after: __, ...row }) => row) : lines
  const replacesAll = change.excerpt?.before === '' ? 'All of it is replaced. ' : ''
  const note = change.excerpt ? [style('dim', `  ${replacesAll}${EXCERPT_NOTE}`)] : []
  return [title, ...note, ...drawDiff(rows, { path: change.path, indent: '  ' })].join('\n')
}
