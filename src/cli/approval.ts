import { setImmediate } from 'node:timers/promises'
import type { PermissionReply } from '../messages/index.ts'
import type { Ask, PermissionRequest } from '../permissions/index.ts'
import { questionAbout } from './render/question.ts'
import type { Terminal } from './terminal/index.ts'

const REPLIES = { yes: 'allow', no: 'deny', always: 'always' } as const
const ANSWERS = ['yes', 'no', 'always'] as const

/** Puts questions to the person at the terminal, one at a time. A stop, or an answer from elsewhere, withdraws one. */
export function askAt(terminal: Terminal): Ask {
  let queue: Promise<unknown> = Promise.resolve()

  async function put(request: PermissionRequest, signal: AbortSignal): Promise<PermissionReply> {
    // The events that came before the question are shown before it.
    await setImmediate()
    const { subject, text } = await questionAbout(request)
    return REPLIES[(await terminal.ask(subject, text, ANSWERS, signal)) ?? 'no']
  }

  return (request, signal) => {
    const reply = queue.then(() => put(request, signal))
    // A failure belongs to its own call, and must not end the queue.
    queue = reply.catch(() => {})
    return reply
  }
}
