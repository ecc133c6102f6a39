import { BelayError, type Cause } from '../../messages/index.ts'
import { addStarter, currentScope, GAVE_UP, runIn, Scope, withinGrace } from '../../scope/index.ts'

export interface Phase {
  name: string
  timeoutMs?: number
  /** `outputs` holds what the earlier phases returned, by name. */
  run(input: { signal: AbortSignal; outputs: Readonly<Record<string, unknown>> }): unknown
}

export interface PhaseResult {
  name: string
  status: 'completed' | 'failed' | 'timed-out' | 'aborted' | 'skipped'
  output?: unknown
  /** What a failed phase threw. */
  error?: unknown
}

export interface Coordination {
  /** `aborted` unless every phase completed. `phases` says why. */
  status: 'completed' | 'aborted'
  /** Present where the whole was stopped or ran out of time. */
  cause?: Cause
  phases: PhaseResult[]
}

export interface CoordinateOptions {
  signal?: AbortSignal
  timeoutMs?: number
  /** How long a phase may go on after its signal has fired. */
  graceMs?: number
}

/**
 * Runs phases in order. One that fails or times out ends every run and process that it started, and the rest are skipped.
 *
 * @example
 * const { phases } = await coordinate([
 *   { name: 'research', timeoutMs: 60_000, run: async () => (await researcher.run(question).result).text },
 *   { name: 'summary', run: async ({ outputs }) => (await writer.run(`Sum up: ${outputs.research}`).result).text },
 * ])
 */
export async function coordinate(phases: readonly Phase[], options: CoordinateOptions = {}): Promise<Coordination> {
  const twice = phases.find(({ name }, index) => phases.findIndex((phase) => phase.name === name) < index)
  if (twice) throw new BelayError('invalid-option', `Two phases are named "${twice.name}". Rename one.`)
  for (const { timeoutMs } of [options, ...phases]) {
    if (!((timeoutMs ?? 0) >= 0))
      throw new BelayError('invalid-option', `timeoutMs must be 0 or more, not ${timeoutMs}.`)
  }
  const scope = new Scope({ parent: currentScope(), signal: options.signal, graceMs: options.graceMs })
  scope.stopAfter(options.timeoutMs)
  const done = runPhases(phases, scope).finally(() => scope.close())
  scope.closedBy(done)
  return done
}

async function runPhases(phases: readonly Phase[], scope: Scope): Promise<Coordination> {
  const results: PhaseResult[] = []
  const allCompleted = (): boolean => results.every(({ status }) => status === 'completed')
  for (const phase of phases) {
    const outputs = Object.fromEntries(results.map(({ name, output }) => [name, output]))
    const goOn = allCompleted() && !scope.stopped
    results.push(goOn ? await runPhase(phase, outputs, scope) : { name: phase.name, status: 'skipped' })
  }
  if (allCompleted()) return { status: 'completed', phases: results }
  return { status: 'aborted', ...(scope.stopped && { cause: scope.stopped.cause }), phases: results }
}

async function runPhase(phase: Phase, outputs: Record<string, unknown>, parent: Scope): Promise<PhaseResult> {
  const { name } = phase
  const scope = new Scope({ parent })
  const cutOff = (): PhaseResult => ({
    name,
    status: scope.stopped?.cause.source === 'timeout' ? 'timed-out' : 'aborted',
  })
  addStarter(scope)
  scope.stopAfter(phase.timeoutMs)
  try {
    const running = runIn(scope, async () => phase.run({ signal: scope.signal, outputs }))
    const output = await withinGrace(scope, running)
    // Runs never reject, so a phase that was cut off may well return.
    if (output === GAVE_UP || scope.forced) return cutOff()
    return { name, status: scope.stopped ? 'aborted' : 'completed', output }
  } catch (error) {
    if (scope.forced) return cutOff()
    scope.stop('force', { source: 'parent', reason: `the phase ${name} failed` })
    return { name, status: 'failed', error }
  } finally {
    await scope.close()
  }
}
