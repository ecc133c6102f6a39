import { EXIT } from '../exit.ts'
import { howToFinish } from '../history/advice.ts'
import { printJson, printLines } from '../render/print.ts'
import { fileName, hanging, oneLine, timeOf } from '../render/words.ts'
import type { SessionFlags } from '../setup/flags.ts'
import { placeName, workFolderOf } from '../setup/places.ts'
import type { ListedSession } from '../setup/session-choice.ts'
import { listAll, withSessions } from '../setup/sessions.ts'
import { farWorkspace } from '../setup/workspace.ts'
import { clean, hasScreen, style } from '../terminal/index.ts'

/** `belay sessions`: the folder's sessions, the latest first. */
export async function sessions(flags: SessionFlags & { all?: boolean; json?: boolean }): Promise<number> {
  const worktree = flags.all ? undefined : await workFolderOf(flags)
  const listed = await withSessions(flags, (runtime) => listAll(runtime, worktree))
  if (flags.json) listed.forEach(printJson)
  else printLines(table(listed, !worktree))
  if (listed.length === 0 && !flags.json) {
    process.stderr.write(
      `There are no sessions${worktree ? ` in ${clean(placeName(worktree, farWorkspace()))}. --all lists every folder's` : ''}.\n`,
    )
  }
  return EXIT.done
}

function table(listed: ListedSession[], withFolders: boolean): string[] {
  const stateOf = ({ status, program }: ListedSession): string => (program === undefined ? status.type : 'running')
  const width = listed.reduce((widest, session) => Math.max(widest, stateOf(session).length), 0)
  return listed.flatMap((session) => {
    const { id, updatedAt, title, worktree, unfinishedUndo } = session
    const facts = `${clean(id)}  ${timeOf(updatedAt)}  ${stateOf(session).padEnd(width)}`
    const folder = withFolders && worktree ? [`  ${oneLine(placeName(worktree, session.workspace))}`] : []
    const warning = unfinishedUndo
      ? [fileName(unfinishedUndo.message), ...howToFinish(clean(id), unfinishedUndo).split('\n')]
      : []
    const details = [...folder, ...warning.map((line) => style('yellow', hanging('  ', line)))]
    if (!hasScreen()) return [`${facts}  ${oneLine(title)}`, ...details]
    // Beside the id, a screen has no room for the title.
    return [style('bold', oneLine(title)), `  ${facts.trimEnd()}`, ...details]
  })
}
