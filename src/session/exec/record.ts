import { BelayError } from '../../messages/index.ts'
import type { ProgramRecord, SessionRecord } from '../../record/index.ts'

export function withProgram(record: SessionRecord, change: Partial<ProgramRecord>): SessionRecord {
  return record.program ? { ...record, program: { ...record.program, ...change } } : record
}

export function withoutProgram({
  program: _,
  info: { program: __, ...info },
  ...record
}: SessionRecord): SessionRecord {
  return { ...record, info }
}

/** Refuses a prompt, a deletion or a second program. Under the lease, a program that has ended is no longer there. */
export function assertNoProgram({ program, info }: SessionRecord): void {
  if (!program) return
  const message = `The session ${info.id} is running a program under belay exec. Stop it, or wait until it has ended.`
  throw new BelayError('busy', message)
}
