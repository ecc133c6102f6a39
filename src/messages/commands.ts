/** A command that runs, or ran, in the background of a session. */
export interface CommandInfo {
  id: string
  command: string
  /** The agent starts one with `shell`, and the app with `startCommand`. */
  startedBy: 'agent' | 'app'
  startedAt: number
  running: boolean
  /** Absent while it runs. */
  end?: CommandEnding
}

export interface CommandEnding {
  /** `stopped`: Belay ended it. `lost`: the process that held it died, and `at` is when that was last seen alive. */
  reason: 'exited' | 'stopped' | 'lost'
  at: number
  exitCode: number | null
  signal: string | null
  /** The processes that outlasted SIGKILL, each as `name (pid)`. */
  survivors?: string[]
}

export interface CommandOutputOptions {
  /** How many characters of the output to skip. A negative number counts from the end. */
  from?: number | undefined
  /** With `false`, it ends after the output so far. */
  follow?: boolean | undefined
  /** Ends the reading. The command goes on. */
  signal?: AbortSignal | undefined
  /** Is told how many characters are no longer kept, in place of the line in the text that says so. */
  onDropped?: ((characters: number) => void) | undefined
}

export const MAX_COMMAND_LENGTH = 100_000

/** Stands in a command's output for what is no longer kept. */
export function droppedLine(characters: number): string {
  return `[... ${characters} characters dropped ...]\n`
}

/** How a command stands, in a few words. */
export function commandState({ end }: CommandInfo): string {
  if (!end) return 'running'
  if (end.reason === 'lost') return 'ended with its Belay process'
  if (end.reason === 'stopped') return 'stopped'
  return end.signal ? `killed by ${end.signal}` : `exited with ${end.exitCode}`
}
