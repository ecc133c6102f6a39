// What `belay exec` tells the `belay` commands that its program runs.
import { fstatSync } from 'node:fs'
import { dataDirOf } from '../../../session/index.ts'
import type { SessionFlags } from '../../setup/flags.ts'

/** The user's environment, with what a hook needs to find the session from any folder. */
export function environmentFor(sessionId: string, cwd: string, flags: SessionFlags): NodeJS.ProcessEnv {
  return {
    ...process.env,
    ...(cwd !== process.cwd() && { PWD: cwd }),
    ...(flags.databaseUrl !== undefined && { BELAY_DATABASE_URL: flags.databaseUrl }),
    BELAY_DATA_DIR: dataDirOf(flags.dataDir),
    BELAY_EXEC_SESSION: sessionId,
    BELAY_EXEC_INPUT: inputId(),
  }
}

/** The session of the `belay exec` that this process runs under, if any. */
export function enclosingSession(): string | undefined {
  return process.env.BELAY_EXEC_SESSION || undefined
}

/** Whether standard input is that of `belay exec` itself, and so is meant for its program. */
export function hasProgramsInput(): boolean {
  return process.env.BELAY_EXEC_INPUT === inputId()
}

function inputId(): string {
  const { dev, ino } = fstatSync(0, { bigint: true })
  return `${dev}:${ino}`
}
