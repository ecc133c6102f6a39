// The two ways to get a person's answer about a call: waiting for it in this process, or leaving the turn to wait.
import type { Call } from '../../executor/index.ts'
import type { Emit, PermissionAnswer } from '../../messages/index.ts'
import { checkAnswer } from '../../messages/index.ts'
import type { Ask, PermissionRequest } from '../../permissions/index.ts'
import type { Lease } from '../../record/index.ts'
import { currentScope, GAVE_UP, interruptible } from '../../scope/index.ts'
import type { Questions } from './questions.ts'

/** An answer, with the call as it is to be made. */
export interface Accepted {
  answer: PermissionAnswer
  call: Call
}

export interface Asking {
  call: Call
  request: PermissionRequest
  questions: Questions
  /** The events of the call's own run, and those of the outermost. */
  emit: Emit
  emitAtRoot: Emit
  /** Applies an answer's arguments, or says what is wrong with them. */
  accept(answer: PermissionAnswer): Promise<Accepted | string>
}

/**
 * Takes the first answer, from `ask` or from any client of the session that `lease` is for. `granted` resolves if an `always`
 * about another call covers this one too. Gives nothing after a stop.
 */
export async function askNow(
  asking: Asking,
  ask: Ask | undefined,
  lease: Lease | undefined,
  granted: Promise<void>,
): Promise<Accepted | undefined> {
  const { call, request, emitAtRoot } = asking
  const { requestId, callId, name, args } = request
  let accepted: Accepted | undefined
  const firstAnswer = (signal: AbortSignal): Promise<Accepted> =>
    new Promise((resolve, reject) => {
      const answered = new AbortController()
      const covered = granted.then((): Accepted => ({ answer: { reply: 'allow' }, call }))
      void Promise.race(lease ? [storedAnswer(asking, lease), covered] : [covered])
        .then(resolve, reject)
        .then(() => answered.abort())
      if (ask) ownAnswer(asking, ask, AbortSignal.any([signal, answered.signal])).then(resolve, reject)
    })
  emitAtRoot({ type: 'permission-asked', requestId, callId, name, args })
  try {
    const first = call.scope.stopped ? GAVE_UP : await interruptible(call.scope, firstAnswer)
    if (first !== GAVE_UP) accepted = first
    if (accepted && Object.keys(accepted.answer).length > 1) keepOnCall(asking, accepted.answer)
    return accepted
  } finally {
    emitAtRoot({ type: 'permission-replied', requestId, callId, reply: accepted?.answer.reply ?? 'cancelled' })
  }
}

/** Stores the question if it is new, and takes its answer if there is one. Gives nothing if the call has to wait. */
export async function askDurably(asking: Asking): Promise<Accepted | undefined> {
  const { call, request, questions, accept } = asking
  const { requestId, callId, name, args } = request
  if (!call.part.approval) questions.ask(call, { requestId, callId, name, args, waitsFor: 'permission' }, asking.emit)
  const { requestId: _, reply, ...rest } = call.part.approval ?? { requestId }
  const fresh = questions.answerTo(requestId)
  if (!fresh || 'result' in fresh) {
    // An earlier run took the answer, and the call was held back behind another.
    const earlier = reply && (await accept({ reply, ...rest }))
    if (typeof earlier === 'string')
      throw new Error(`The call did not run, as its approval no longer holds. ${earlier}`)
    return earlier
  }
  const accepted = await accept(fresh)
  if (typeof accepted === 'string') return void questions.refuse(requestId, accepted)
  questions.take(requestId)
  keepOnCall(asking, fresh)
  asking.emitAtRoot({ type: 'permission-replied', requestId, callId, reply: fresh.reply })
  return accepted
}

function keepOnCall({ call, request, emit }: Asking, answer: PermissionAnswer): void {
  const { messageId, partId, callId, name } = call
  emit({ type: 'tool-answered', messageId, partId, callId, name, requestId: request.requestId, answer })
}

async function ownAnswer({ request, accept }: Asking, ask: Ask, signal: AbortSignal): Promise<Accepted> {
  const accepted = await accept(checkAnswer(await ask(request, signal), "ask's answer"))
  if (typeof accepted === 'string')
    throw new Error(`The call did not run, as ask changed its arguments wrongly. ${accepted}`)
  return accepted
}

/** Resolves with the first answer in the record that can be accepted. */
function storedAnswer({ request: { requestId }, questions, accept }: Asking, lease: Lease): Promise<Accepted> {
  return new Promise((resolve, reject) => {
    let isChecking = false
    const unwatch = lease.watch(() => {
      const answer = questions.answerTo(requestId)
      if (!answer || 'result' in answer || isChecking) return
      isChecking = true
      accept(answer).then((accepted) => {
        if (typeof accepted !== 'string') return resolve(accepted)
        questions.refuse(requestId, accepted)
        isChecking = false
      }, reject)
    })
    currentScope()?.defer(unwatch)
  })
}
