// A cluster's API node has no agent. It takes the files back, and leaves the journal's compensations to a worker.
import { BelayError, type RevertResult } from '../../messages/index.ts'
import type { SessionRecord } from '../../record/index.ts'
import { awaitsCompensation, unfinishedUndo, withoutUnreported } from '../../undo/index.ts'
import type { Services } from '../services.ts'

/** Waits until a worker has run the compensations that `planned` lists, and gives the result as it then is. */
export async function compensatedByWorker(services: Services, planned: RevertResult): Promise<RevertResult> {
  const { store, records, closing, pool } = services
  const { id, report } = planned
  if (!pool || report.effects.every(({ kind }) => kind === 'background-command')) return planned
  let last: SessionRecord | undefined
  await records.until(id, closing, (record) => {
    if (!awaitsCompensation(record) && (!record.lease || record.turn)) last ??= record
    return last !== undefined
  })
  if (!last)
    throw new BelayError('runtime-closed', `The runtime was closed. A worker goes on with the ${report.direction}.`)
  const { info, journal, unreported, revision } = last
  if (journal) throw unfinishedUndo(info)
  if (unreported?.report.token !== report.token) {
    const message = `The ${report.direction} has ended, but another request went on with the session before its report could be read. Look at the session to see where it stands.`
    throw new BelayError('report-lost', message)
  }
  await store.update(id, (record) => (record.revision === revision ? { record: withoutUnreported(record) } : undefined))
  return { ...info, report: unreported.report }
}
