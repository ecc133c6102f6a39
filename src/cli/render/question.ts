import { messageOf, stringAt } from '../../messages/index.ts'
import type { PermissionRequest } from '../../permissions/index.ts'
import { EXCERPT_NOTE, type FileChange, patchOf, planEdit, planWrite } from '../../tools/index.ts'
import { localWorkspace } from '../../workspace/index.ts'
import { farWorkspace } from '../setup/workspace.ts'
import { style, visible } from '../terminal/index.ts'
import { oneLine } from './calls.ts'
import { diffLine } from './diff.ts'

/** All that a call would do, with nothing hidden or cut, and the question to put under it. */
export async function questionAbout(request: PermissionRequest): Promise<{ subject: string; text: string }> {
  const { name, args } = request
  const command = stringAt(args, 'command')
  if (name === 'shell' && command !== undefined) {
    const subject = `${style('yellow', '$')} ${visible(command).replaceAll('\n', '\n  ')}`
    const { background, unsandboxed } = Object(args)
    return {
      subject,
      text: `Run this command${background ? ' in the background' : ''}${unsandboxed ? ' OUTSIDE the sandbox' : ''}?`,
    }
  }
  const call = `${style('bold', visible(name))} ${visible(JSON.stringify(args) ?? '')}`
  try {
    const change = await changeOf(request)
    return change ? { subject: diffOf(change), text: 'Make this change?' } : { subject: call, text: 'Allow this call?' }
  } catch (error) {
    return { subject: `${call}\n${style('dim', `No diff: ${oneLine(messageOf(error))}`)}`, text: 'Allow this call?' }
  }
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
  const title = `${style('bold', change.before === undefined ? 'Create' : 'Change')} ${visible(change.path)}`
  const lines = patchOf(change).split(/\r?\n/).slice(2, -1)
  const verb = change.excerpt?.before === '' ? 'All of it is replaced. ' : ''
  const note = change.excerpt ? [style('dim', `  ${verb}${EXCERPT_NOTE}`)] : []
  return [title, ...note, ...lines.map((line) => `  ${diffLine(line)}`)].join('\n')
}
