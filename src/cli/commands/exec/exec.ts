import { existsSync } from 'node:fs'
import { relative } from 'node:path'
import { BelayError, messageOf } from '../../../messages/index.ts'
import type { ProcessEnd } from '../../../process/index.ts'
import { ownStateOf, type Runtime, type Session } from '../../../session/index.ts'
import { type Recording, recordingOf } from '../../../undo/index.ts'
import { UsageError } from '../../exit.ts'
import { fullLogOf } from '../../history/outside.ts'
import { uncoveredLines } from '../../render/diff.ts'
import { count, fileName } from '../../render/words.ts'
import type { AgentFlags } from '../../setup/flags.ts'
import { folderOf, isWithin } from '../../setup/folders.ts'
import { MADE_BY_EXEC } from '../../setup/programs.ts'
import { sessionFor, withSessions, worktreeOf } from '../../setup/sessions.ts'
import { commandLine } from '../../shell-words.ts'
import { environmentFor } from './environment.ts'
import { CANNOT_RUN, NOT_FOUND, obstacleTo, passOn } from './program.ts'

interface Flags extends AgentFlags {
  recording?: Recording
  leaveOut?: string[]
}

const MAX_COMMAND_LINE = 1_000
const MAX_TITLE = 80
const MAX_UNCOVERED = 5

/** `belay exec`. Standard output is the program's alone. */
export async function exec(words: readonly string[], flags: Flags): Promise<number> {
  const [command = '', ...args] = words
  checkFlags(flags)
  const recording = recordingOf(flags.recording)
  // Node makes a pipe non-blocking when it first uses it. Starting the program resets that, so it must come first.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {})
  const shortened = (length: number): string => [...commandLine(words)].slice(0, length).join('')

  return withSessions(flags, async (runtime) => {
    const earlier = flags.continue || flags.session !== undefined ? await sessionFor(runtime, flags) : undefined
    const worktree = earlier ? await worktreeOf(earlier) : folderOf(flags)
    const cwd = isWithin(worktree, folderOf(flags)) ? folderOf(flags) : worktree
    // This comes first, so that a typing mistake leaves no new session in front of the one that is to be undone.
    const obstacle = obstacleTo(command, cwd)
    if (obstacle) return refuse(command, obstacle.reason, obstacle.code)

    const session =
      earlier ?? (await runtime.createSession({ worktree, title: shortened(MAX_TITLE), metadata: MADE_BY_EXEC }))
    const env = environmentFor(session.id, cwd, flags)
    const leaveOut = pathsToLeaveOut(words, env, { cwd, worktree }, flags.leaveOut ?? [])
    const options = { command, args, cwd, env, title: shortened(MAX_COMMAND_LINE), leaveOut }
    const startedAt = Date.now()
    // The program may delete the current folder, and Node can start no thread after that.
    process.chdir('/')
    try {
      const end = await runtime.runProgram(session.id, { ...options, recording, notify: say })
      await reportEnd(session, runtime, end, startedAt).catch(() => {})
      return passOn(end)
    } catch (error) {
      if (!earlier) await dropIfEmpty(runtime, session).catch(() => {})
      if (!(error instanceof BelayError) || error.code !== 'spawn-failed') throw error
      const isMissing = (error.cause as NodeJS.ErrnoException | undefined)?.code === 'ENOENT'
      if (isMissing) return refuse(command, 'its interpreter was not found', NOT_FOUND)
      return refuse(command, messageOf(error.cause ?? error), CANNOT_RUN)
    }
  })
}

function checkFlags({ undoSkip, undoCover, leaveOut = [] }: Flags): void {
  // Each command that reads the session compares the trees, and would do so without the patterns.
  if (undoSkip || undoCover) throw new UsageError('belay exec takes no --undo-skip or --undo-cover. See --leave-out.')
  if (leaveOut.includes('')) throw new UsageError('--leave-out needs a path.')
}

/** Says so where that hides a part of the worktree that the person may not have thought of. */
function pathsToLeaveOut(
  words: readonly string[],
  env: NodeJS.ProcessEnv,
  { cwd, worktree }: { cwd: string; worktree: string },
  named: readonly string[],
): string[] {
  const usual = ownStateOf(env, cwd, named)
  const assigned = ownStateOf({ ...env, ...assignmentsIn(words) }, cwd, named).filter((path) => !usual.includes(path))
  const all = [...usual, ...assigned]
  if (all.includes(worktree)) say("This folder is an agent's own state, so no change in it will be recorded.")
  // Only what exists can be lost, and an agent's new folder for its state is not worth a line.
  for (const path of assigned.filter((path) => path !== worktree && isWithin(worktree, path) && existsSync(path)))
    say(`The command names ${relative(worktree, path)} as an agent's own state, so no change in it will be recorded.`)
  return all
}

/** The variables in a command such as `env CODEX_HOME=state codex`. */
function assignmentsIn(words: readonly string[]): NodeJS.ProcessEnv {
  return Object.fromEntries(words.flatMap((word) => (/^[A-Z_]+=./.test(word) ? [word.split(/=(.*)/s, 2)] : [])))
}

async function reportEnd(session: Session, runtime: Runtime, end: ProcessEnd, startedAt: number): Promise<void> {
  const { leftovers, survivors, unprivileged, recorderDied } = end
  if (recorderDied) say("The write log's recorder died, so the program was ended.")
  if (unprivileged)
    say(`${unprivileged.join(', ')} got no privileges under the write log. Pass --recording compare to allow that.`)
  if (leftovers.length > 0) say(`Ended what the program left running: ${[...new Set(leftovers)].join(', ')}.`)
  if (survivors.length > 0) say(`Could not end ${survivors.join(', ')}.`)
  if (!process.stderr.isTTY) return
  const turns = (await fullLogOf(session, runtime)).turns.filter(
    (turn) => turn.createdAt >= startedAt && !turn.conversationUndone,
  )
  const files = new Set(
    turns.flatMap(({ files, outside }) => [...files, ...outside].flatMap(({ path, undone }) => (undone ? [] : path))),
  )
  if (turns.length === 0) return
  const git = turns.some(({ git }) => git.some(({ undone }) => !undone)) ? " and git's state" : ''
  say(
    `Recorded ${count(turns.length, 'turn')}, ${count(files.size, 'file')}${git}. See belay log, belay diff and belay undo.`,
  )
  const uncovered = turns.flatMap(({ uncovered }) => uncovered)
  for (const line of uncoveredLines(uncovered, MAX_UNCOVERED)) process.stderr.write(`${line}\n`)
}

async function dropIfEmpty(runtime: Runtime, session: Session): Promise<void> {
  if ((await session.log()).length === 0) await runtime.deleteSession(session.id)
}

function refuse(command: string, reason: string, code: number): number {
  say(`${commandLine([command])}: ${reason}`)
  return code
}

function say(message: string): void {
  process.stderr.write(`belay: ${fileName(message)}\n`)
}
