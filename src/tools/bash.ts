import { type ProcessEnd, type SpawnOptions, spawn } from '../process/index.ts'

/** Joins standard error to standard output, which keeps their order, and leaves the script's own text alone. */
const LAUNCHER = 'exec -a bash "$BASH" -c -- "$1" 2>&1'

/** How long to go on reading once the group is gone. Only a process that left the group keeps the pipe open. */
const DRAIN_MS = 50

/** Runs a script with no standard input. Resolves when its processes are gone and their output has been passed on. */
export async function runBash(
  script: string,
  options: Pick<SpawnOptions, 'cwd' | 'env'>,
  onOutput: (text: string) => void,
): Promise<ProcessEnd> {
  const child = spawn('bash', ['-c', LAUNCHER, 'bash', script], { ...options, stdio: ['ignore', 'pipe', 'ignore'] })
  const closed = new Promise((resolve) => child.once('close', resolve))
  child.stdout?.setEncoding('utf8').on('data', onOutput)
  let timer: NodeJS.Timeout | undefined
  try {
    const end = await child.ended
    // On a busy host a timer can fire before the pipe is polled. An immediate comes after that.
    await Promise.race([closed, new Promise((resolve) => (timer = setTimeout(() => setImmediate(resolve), DRAIN_MS)))])
    return end
  } finally {
    clearTimeout(timer)
    child.stdout?.destroy()
  }
}
