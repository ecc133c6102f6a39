import type { Runtime } from '../../session/index.ts'
import { EXIT } from '../exit.ts'
import { oneLine } from '../render/calls.ts'
import type { SessionFlags } from '../setup/flags.ts'
import { folderOf, withSessions } from '../setup/sessions.ts'
import { clean, hasScreen, style, visible } from '../terminal/index.ts'

type Listed = Awaited<ReturnType<Runtime['listSessions']>>['sessions'][number]

/** `belay sessions`: the folder's sessions, the latest first. */
export async function sessions(flags: SessionFlags & { all?: boolean; json?: boolean }): Promise<number> {
  const worktree = flags.all ? undefined : folderOf(flags)
  const listed = await withSessions(flags, (runtime) => listAll(runtime, worktree))
  const lines = flags.json ? listed.map((session) => visible(JSON.stringify(session))) : table(listed, !worktree)
  process.stdout.on('error', () => {}).write(lines.map((line) => `${line}\n`).join(''))
  if (listed.length === 0 && !flags.json) {
    process.stderr.write(
      `There are no sessions${worktree ? ` in ${clean(worktree)}. --all lists every folder's` : ''}.\n`,
    )
  }
  return EXIT.done
}

async function listAll(runtime: Runtime, worktree: string | undefined): Promise<Listed[]> {
  const all: Listed[] = []
  let cursor: string | undefined
  do {
    const page = await runtime.listSessions({ worktree, cursor })
    all.push(...page.sessions)
    cursor = page.cursor
  } while (cursor)
  return all
}

function table(listed: Listed[], withFolders: boolean): string[] {
  const width = listed.reduce((widest, { status }) => Math.max(widest, status.type.length), 0)
  return listed.flatMap(({ id, updatedAt, status, title, worktree }) => {
    // Swedish dates are ISO dates in local time.
    const time = new Date(updatedAt).toLocaleString('sv-SE', { dateStyle: 'short', timeStyle: 'short' })
    const facts = `${clean(id)}  ${time}  ${status.type.padEnd(width)}`
    const folder = withFolders && worktree ? [`  ${oneLine(worktree)}`] : []
    if (!hasScreen()) return [`${facts}  ${oneLine(title)}`, ...folder]
    // Beside the id, a screen has no room for the title.
    return [style('bold', oneLine(title)), `  ${facts.trimEnd()}`, ...folder]
  })
}
