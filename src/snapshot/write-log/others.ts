import { dirname } from 'node:path'
import { ifPresent } from '../errors.ts'
import { statOf } from '../files.ts'
import type { RecordContext } from '../recording/context.ts'
import type { SharedCall } from '../recording/open-calls.ts'
import { changesOf } from './changes.ts'
import { logsOf, segmentFile } from './format.ts'
import { historyOf } from './history.ts'
import { readSegments, unreadSegments } from './segments.ts'

/** What other sessions' commands have logged since `since`, and have yet to announce. A comparison must leave it out. */
export function loggedByOthers(context: RecordContext, since: number): SharedCall[] {
  const { repository, owner } = context
  const firstSegments = new Map<string, number>()
  for (const { log, index, isOpen } of unreadSegments(repository.path)) {
    const isRecent = isOpen || (statOf(segmentFile(log, index, 'closed'))?.ctimeMs ?? 0) >= since
    if (isRecent && dirname(log) !== logsOf(repository.path, owner))
      firstSegments.set(log, Math.min(index, firstSegments.get(log) ?? index))
  }
  return [...firstSegments].flatMap(([log, first]): SharedCall[] => {
    // If its own session has just trimmed it, that has announced it too.
    const found = ifPresent(() => changesOf(context, log, historyOf(readSegments(log, first, undefined))))
    if (!found) return []
    const ended = { at: Date.now(), changes: [...found.files.values()].flat(), git: [...found.repositories.keys()] }
    return [{ owner: log, startedAt: since, declared: true, text: '', ended }]
  })
}
