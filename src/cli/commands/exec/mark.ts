import { dirname } from 'node:path'
import { isatty } from 'node:tty'
import { BelayError, messageOf } from '../../../messages/index.ts'
import type { Runtime } from '../../../session/index.ts'
import { EXIT } from '../../exit.ts'
import type { SessionFlags } from '../../setup/flags.ts'
import { placeOf } from '../../setup/folders.ts'
import { clean } from '../../terminal/clean.ts'
import { enclosingSession } from './environment.ts'
import { labelFromHook } from './hook-input.ts'

const MAX_LABEL = 4_000

/**
 * `belay mark`. It prints nothing on standard output, which an agent may pass to its model. It never exits with 2, which
 * makes an agent drop the prompt.
 */
export async function mark(given: string, flags: SessionFlags): Promise<number> {
  const id = flags.session ?? (flags.cwd === undefined ? enclosingSession() : undefined)
  try {
    const fromHook = given.trim() ? undefined : await labelFromHook()
    // This agent runs outside `belay exec`. A program in the same folder is another one, whose turn must go on.
    if (fromHook !== undefined && id === undefined && flags.cwd === undefined) return EXIT.done
    const label = [...(fromHook ?? given).trim().slice(0, 2 * MAX_LABEL)].slice(0, MAX_LABEL).join('') || '(no label)'
    const { withSessions } = await import('../../setup/sessions.ts')
    await withSessions(flags, async (runtime) => {
      const sessionId = id ?? (await runningIn(runtime, placeOf(flags)))
      if (!(await runtime.programs.mark(sessionId, label))) throw notRunning(`the session ${sessionId}`)
    })
    if (isatty(0) && !enclosingSession()) console.error("The program's next change begins a new turn.")
    return EXIT.done
  } catch (error) {
    console.error(`belay: ${clean(messageOf(error))}`)
    // With no terminal and no session, this may be the hook of an agent that runs outside `belay exec`.
    return id !== undefined || isatty(0) ? EXIT.failed : EXIT.done
  }
}

/** The session whose program runs in the folder, or in the nearest above it that has one. */
async function runningIn(runtime: Runtime, start: string): Promise<string> {
  const { listAll } = await import('../../setup/sessions.ts')
  const { oneOfSeveral } = await import('../../setup/programs.ts')
  for (let folder = start; ; folder = dirname(folder)) {
    const sessions = await listAll(runtime, folder)
    const running = oneOfSeveral(sessions, folder) ?? sessions.find(({ program }) => program !== undefined)
    if (running) return running.id
    if (folder === dirname(folder)) throw notRunning(start)
  }
}

function notRunning(place: string): BelayError {
  return new BelayError('no-program', `No program runs under belay exec in ${place}, so nothing was marked.`)
}
