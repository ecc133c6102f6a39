import { type Grouped, groupByFolder, type LoggedFile } from '../../messages/index.ts'
import type { Runtime, Session } from '../../session/index.ts'
import { promptLine } from '../render/prompts.ts'
import { fileName, groupName, type Prefix, row, timeOf, wrappedRow } from '../render/words.ts'
import { style } from '../terminal/index.ts'
import { fullLogOf, type ListedTurn } from './outside.ts'
import { historyOf } from './turns.ts'

const LISTED = 10

export const NO_TURNS = 'The session has no turns.'

/** The session's turns, oldest first, with what each changed. Without `all`, a long list of files is folded and cut. */
export async function logLines(session: Session, runtime: Runtime, all: boolean, prefix: Prefix): Promise<string[]> {
  const [log, { turns }] = [(await fullLogOf(session, runtime)).turns, await historyOf(session)]
  if (log.length === 0) return [NO_TURNS]
  const prompts = new Map(turns.map((message) => [message.id, promptLine(message)]))
  const unfinished = log.some(({ status }) => !status) ? await activityOf(session) : ''
  return log.flatMap((turn) => {
    // Each list is cut by itself, so that many changes in the folder do not hide one outside it.
    const groups = [turn.files, turn.outside].flatMap((files): Grouped<LoggedFile>[] =>
      all ? files.map((item) => ({ item, items: [item] })) : firstGroups(files),
    )
    const more = turn.files.length + turn.outside.length - groups.reduce((sum, { items }) => sum + items.length, 0)
    return [
      `${style('bold', String(turn.number))}  ${style('dim', timeOf(turn.createdAt))}  ${prompts.get(turn.messageId) ?? ''}${stateOf(turn, unfinished)}`,
      ...groups.map((group) => changeRow(group.item.status, groupName(group, group.item.path), group.item.undone)),
      ...(more > 0 ? [row('', `… and ${more} more; ${prefix}log --all lists every file`)] : []),
      ...turn.git.map(({ path, undone }) => changeRow('git', `the state in ${fileName(path)}`, undone)),
      ...turn.uncovered.map(({ message }) => style('yellow', wrappedRow('no undo', fileName(message)))),
    ]
  })
}

/** What the turn that has not ended is doing. */
async function activityOf(session: Session): Promise<string> {
  if ((await session.pendingPermissions()).length > 0) return 'waiting for approval'
  return (await session.status()).type === 'waiting' ? "waiting for a client tool's result" : 'running'
}

function firstGroups(files: readonly LoggedFile[]): Grouped<LoggedFile>[] {
  const kindOf = ({ status, undone }: LoggedFile): string => `${status} ${undone}`
  return groupByFolder(files, { pathOf: ({ path }) => path, kindOf }).slice(0, LISTED)
}

function changeRow(label: string, subject: string, undone: boolean): string {
  return undone ? style('dim', row(label, `${subject} (undone)`)) : row(label, subject)
}

function stateOf({ status, conversationUndone, files, outside, git }: ListedTurn, unfinished: string): string {
  const isWhole = [...files, ...outside, ...git].every(({ undone }) => undone)
  const states = [
    status !== 'completed' && (status ?? unfinished),
    conversationUndone && (isWhole ? 'undone' : 'conversation undone'),
  ].filter(Boolean)
  return states.length > 0 ? style('yellow', ` (${states.join('; ')})`) : ''
}
