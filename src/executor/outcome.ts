import { type CallStatus, type Content, type FileView, isContent, messageOf } from '../messages/index.ts'
import type { Scope } from '../scope/index.ts'
import { capContent } from './output.ts'
import type { ToolResult } from './tool.ts'

/** How a call ended. The model reads `content`, so it must say truthfully whether the call ran. */
export interface Outcome {
  status: CallStatus
  content: Content
  details?: unknown
  terminate?: boolean
  views?: FileView[]
  /** It ran out of time, which counts as a failure even where the status is `abandoned`. */
  timedOut?: true
  /** The call has no result yet, and a later run goes on with it. With `first`, no later call of its batch starts. */
  waits?: 'first' | 'alongside'
}

export function waiting(waits: NonNullable<Outcome['waits']>): Outcome {
  return { status: 'skipped', content: '', waits }
}

export function failed(message: string): Outcome {
  return { status: 'failed', content: message }
}

/** `code` goes into the call's `details`, where a program can read it. */
export function denied(reason: string, code?: 'nobody-to-ask'): Outcome {
  const content = `This call was denied and did not run: ${reason}`
  return { status: 'denied', content, ...(code && { details: { code } }) }
}

export function neverStarted(reason: string): Outcome {
  return { status: 'skipped', content: `This call was never started: ${withFullStop(reason)}` }
}

export function skipped(scope: Scope): Outcome {
  return neverStarted(whyStopped(scope))
}

export function interrupted(reason: string, output: string, status: 'aborted' | 'abandoned' = 'aborted'): Outcome {
  const content = [
    `This call was interrupted, and may have partly run: ${withFullStop(reason)}`,
    status === 'abandoned' ? ' It ignored its signal, and may still be running.' : '',
    output && `\nIts output so far:\n${output}`,
  ]
  return { status, content: capContent(content.join('')) }
}

export function outOfReach(why: string, output: string): Outcome {
  const content = `This call may have partly run, and may still be running. ${why}`
  return { status: 'abandoned', content: capContent(output ? `${content}\nIts output so far:\n${output}` : content) }
}

export function whyStopped({ stopped }: Scope): string {
  return stopped?.cause.reason ?? 'the run was stopped'
}

/** What a tool or a hook returned, checked and made fit to store. */
export function fromResult(returned: ToolResult | string | undefined): Outcome {
  const result = typeof returned === 'string' ? { content: returned } : (returned ?? { content: '' })
  const { content = result.terminate ? '' : undefined, details, terminate, isError } = result
  if (!isContent(content)) {
    return failed(
      'The tool ran, but its result is unusable: return a string, or { content } with text and image parts.',
    )
  }
  return {
    status: isError ? 'failed' : 'succeeded',
    content: capContent(content),
    details: toJson(details),
    terminate: terminate === true,
  }
}

export function withNote(content: Content, note: string): Content {
  if (typeof content !== 'string') return [...content, { type: 'text', text: note }]
  return content ? `${content}\n${note}` : note
}

/** Closes a call's scope, and gives a note for the model about each cleanup that failed. */
export async function closeWithNotes(scope: Scope): Promise<string[]> {
  return (await scope.close()).map((error) => `[A cleanup failed: ${messageOf(error)}]`)
}

/** A JSON copy, which later changes to the original do not affect, and which any store or socket can carry. */
export function toJson(value: unknown): unknown {
  try {
    const text = JSON.stringify(value)
    return text === undefined ? undefined : JSON.parse(text)
  } catch (error) {
    return { notJson: messageOf(error) }
  }
}

/** A reason may be an error's message, which ends its own sentence. */
function withFullStop(reason: string): string {
  return reason.endsWith('.') ? reason : `${reason}.`
}
