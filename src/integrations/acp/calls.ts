import { resolve } from 'node:path'
import { stripVTControlCharacters } from 'node:util'
import type { ToolCall, ToolCallContent, ToolKind } from '@agentclientprotocol/sdk'
import { parsePatch } from 'diff'
import { type Content, messageOf, type ToolPart } from '../../messages/index.ts'
import type { PermissionRequest } from '../../permissions/index.ts'
import { EXCERPT_NOTE, planEdit, planWrite } from '../../tools/index.ts'
import { localWorkspace, type Workspace } from '../../workspace/index.ts'
import { toBlock } from './content.ts'

const KINDS = new Map<string, ToolKind>([
  ['read', 'read'],
  ['write', 'edit'],
  ['edit', 'edit'],
  ['glob', 'search'],
  ['grep', 'search'],
  ['shell', 'execute'],
  ['task', 'think'],
])
const TITLE_CHARS = 120

/** What an editor shows of a call before it has run. */
export function describeCall(toolCallId: string, name: string, args: unknown, worktree: string): ToolCall {
  const { command, pattern, path, prompt } = Object(args)
  const subject = [command, pattern, path, prompt].find((value) => typeof value === 'string') ?? ''
  const line = `${name} ${subject}`.trim().replace(/\s+/g, ' ')
  return {
    toolCallId,
    title: line.length > TITLE_CHARS ? `${line.slice(0, TITLE_CHARS - 1)}…`.toWellFormed() : line,
    kind: KINDS.get(name) ?? 'other',
    rawInput: args,
    ...(KINDS.has(name) && typeof path === 'string' && { locations: [{ path: resolve(worktree, path) }] }),
  }
}

export function outcomeOf(
  { name, status, content, details }: Pick<ToolPart, 'name' | 'status' | 'content' | 'details'>,
  worktree: string,
): Pick<ToolCall, 'status' | 'content' | 'rawOutput'> {
  const diffs = status === 'succeeded' && KINDS.get(name) === 'edit' ? diffsOf(details, worktree) : []
  return {
    status: status === 'succeeded' ? 'completed' : 'failed',
    content: diffs.length > 0 ? diffs : outputOf(content),
    rawOutput: { status },
  }
}

/** An editor would show a command's colour codes as noise. */
export function outputOf(content: Content): ToolCallContent[] {
  const items = typeof content === 'string' ? [{ type: 'text', text: content } as const] : content
  return items.flatMap((item) =>
    item.type === 'text' ? verbatim(stripVTControlCharacters(item.text)) : { type: 'content', content: toBlock(item) },
  )
}

/** Editors render Markdown, which a tool's input and output are not. */
function verbatim(text: string): ToolCallContent[] {
  return text ? [{ type: 'content', content: { type: 'text', text: fenced(text) } }] : []
}

function fenced(text: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, { length }) => Math.max(most, length), 2)
  const fence = '`'.repeat(longest + 1)
  return `${fence}\n${text.replace(/\n$/, '')}\n${fence}`
}

/** One for each hunk of the stored patch, so that a loaded session shows the same as a live one. */
function diffsOf(details: unknown, worktree: string): ToolCallContent[] {
  const { path, patch } = Object(details)
  if (typeof path !== 'string' || typeof patch !== 'string') return []
  return parsePatch(patch).flatMap(({ oldFileName, hunks }) =>
    hunks.map(({ lines }) => ({
      type: 'diff' as const,
      path: resolve(worktree, path),
      oldText: oldFileName === '/dev/null' ? null : sideOf(lines, '-'),
      newText: sideOf(lines, '+'),
    })),
  )
}

function sideOf(lines: string[], mark: '+' | '-'): string {
  const withEnd = (line: string, index: number): string => line.slice(1) + (lines[index + 1]?.[0] === '\\' ? '' : '\n')
  return lines.map((line, index) => (line[0] === mark || line[0] === ' ' ? withEnd(line, index) : '')).join('')
}

/** All that a call would do, for the person who is asked about it. The title may be cut; this is not. */
export async function previewOf(
  { name, args, writes, worktree }: PermissionRequest,
  workspace: Workspace = localWorkspace,
  shownIn: string = worktree,
): Promise<ToolCallContent[]> {
  const { command, unsandboxed } = Object(args)
  if (name === 'shell' && typeof command === 'string')
    return [...verbatim(unsandboxed ? 'This command would run OUTSIDE the sandbox.' : ''), ...verbatim(command)]
  const call = JSON.stringify(args, null, 2) ?? ''
  if (!writes || KINDS.get(name) !== 'edit') return verbatim(call)
  try {
    const plan = name === 'edit' ? planEdit : planWrite
    const change = await plan(workspace, worktree, Object(args))
    const { before, after } = change.excerpt ?? change
    const note = verbatim(change.excerpt ? EXCERPT_NOTE : '')
    return [{ type: 'diff', path: resolve(shownIn, change.path), oldText: before ?? null, newText: after }, ...note]
  } catch (error) {
    return verbatim(`${call}\nNo diff: ${messageOf(error)}`)
  }
}
