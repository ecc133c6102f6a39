import { createHash, randomUUID } from 'node:crypto'

// A marker is an environment variable that shows who started a process. Its identity is in its name, not its value, so
// that a Belay process inside a command adds its markers to those of the outer one.
const PREFIX = 'BELAY_OWNER_'
const MARKERS = new RegExp(`(?<=^|\0)${PREFIX}[0-9a-f]{32}(?==)`, 'g')

/** The same id gives the same marker in any process. Hashed, since shells drop variables with unusual names. */
export function markerOf(id: string = randomUUID()): string {
  return PREFIX + createHash('sha256').update(id).digest('hex').slice(0, 32)
}

/** `env` with the markers, and with those that this process carries itself. */
export function marked(env: NodeJS.ProcessEnv, markers: readonly string[]): NodeJS.ProcessEnv {
  const inherited = Object.keys(process.env).filter((name) => name.startsWith(PREFIX))
  return { ...env, ...Object.fromEntries([...inherited, ...markers].map((name) => [name, '1'])) }
}

export function markersIn(environment: string): string[] {
  return environment.match(MARKERS) ?? []
}
