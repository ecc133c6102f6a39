// The questions of a turn, and a turn that is parked: one that only waits for answers, and holds no lease.

import { isLive } from '../holder.ts'
import type { Lease } from '../lease.ts'
import { hasNewAnswer, withTurn } from '../records.ts'
import type { Question, SessionRecord } from '../session-record.ts'

export function withQuestions(record: SessionRecord, change: (question: Question) => Question | []): SessionRecord {
  return withTurn(record, ({ questions }) => ({ questions: questions.flatMap(change) }))
}

/** The questions that can be answered. One whose answerer died before it could resume the turn is open again. */
export function openQuestions({ turn, lease }: SessionRecord): Question[] {
  if (!turn || turn.stop) return []
  const isLeftAlone = turn.parked && !turn.pooled && !lease
  return turn.questions.filter(({ answer }) => !answer || (isLeftAlone && !answer.taken && !isLive(answer.giver)))
}

/** Marks the turn as parking, unless an answer has come that its run can still take. Returns whether it has. */
export async function beginParking(lease: Lease): Promise<boolean> {
  const { turn } = await lease.flush((record) =>
    record.turn && hasNewAnswer(record.turn) ? undefined : { record: withTurn(record, () => ({ parked: 'ending' })) },
  )
  return turn?.parked !== undefined
}

/** Parks the turn with the lease's next write. */
export function park(lease: Lease): void {
  const { runId, questions = [], pooled } = lease.record.turn ?? {}
  // If a shutdown or a crash came between the last answer and its call, no further answer is due that would resume the turn.
  // A worker then takes the answers again. Elsewhere they are asked for again, since the context may have to come with them.
  const isStranded = questions.every(({ answer }) => answer?.taken)
  const reopen = ({ answer, ...question }: Question): Question =>
    answer && pooled ? { ...question, answer: { given: answer.given, giver: answer.giver } } : question
  if (isStranded) lease.resetLog()
  lease.log({ type: 'session.status', status: { type: 'waiting' }, runId })
  lease.edit((record) =>
    withTurn(isStranded ? withQuestions(record, reopen) : record, () => ({
      status: 'waiting',
      parked: 'done',
      started: [],
      pooled: pooled && { task: pooled.task, crashes: pooled.crashes },
    })),
  )
}
