import type { TurnOutcome } from '../../messages/index.ts'
import { BelayError, messageOf, newId } from '../../messages/index.ts'
import type { ProcessEnd } from '../../process/index.ts'
import { followSuspension, markedForRun, SignalRelay, startGuarded } from '../../process/index.ts'
import type { Lease, ProgramRecord } from '../../record/index.ts'
import { thisProcess } from '../../record/index.ts'
import { warn } from '../../scope/index.ts'
import { unfinishedUndo } from '../../undo/index.ts'
import type { Services } from '../services.ts'
import { Programs } from './programs.ts'
import { assertNoProgram, withProgram } from './record.ts'
import type { Recorder, RecorderOptions } from './recording.ts'
import { openRecorder } from './recording.ts'
import { ProgramStopper } from './stops.ts'

export interface ProgramOptions extends RecorderOptions {
  env: NodeJS.ProcessEnv
}

interface Begun {
  recorder: Recorder
  /** The session's `updatedAt` before the run set it to `startedAt`. */
  updatedAt: number
  startedAt: number
}

/** Runs a program on this process's terminal, and resolves once it has ended and its last changes are stored. */
export async function runProgram(services: Services, id: string, options: ProgramOptions): Promise<ProcessEnd> {
  const programs = new Programs(services)
  const runId = newId('run')
  const { recorder, updatedAt, startedAt } = await services.leases.hold(id, (lease) =>
    begin(services, lease, runId, options),
  )
  const relay = new SignalRelay()
  const finish = async (outcomeAfter: (stop: ProgramRecord['stop']) => TurnOutcome): Promise<void> => {
    await services.store.update(id, (record) =>
      record.program?.runId === runId
        ? { record: withProgram(record, { outcome: outcomeAfter(record.program.stop) }) }
        : undefined,
    )
    await programs.read(id)
    await recorder.close()
    // A run that changed nothing must not put its session in front of those that were used since.
    await services.store.update(id, (record) =>
      record.info.updatedAt === startedAt ? { record: { ...record, info: { ...record.info, updatedAt } } } : undefined,
    )
  }
  // The program's exit code matters more than a failure here, and the next holder of the lease tries again.
  const warnOfFailure = (error: unknown): void => warn("Recording the program's last changes", error)
  try {
    const end = await supervise(services, id, recorder, relay, { ...options, env: markedForRun(options.env, runId) })
    await finish((stop) => outcomeOf(end, stop)).catch(warnOfFailure)
    return end
  } catch (error) {
    const failure = { code: 'spawn-failed', message: messageOf(error) }
    await finish(() => ({ status: 'failed', error: failure })).catch(warnOfFailure)
    throw error
  } finally {
    relay.close()
  }
}

async function begin({ undoFor }: Services, lease: Lease, runId: string, options: ProgramOptions): Promise<Begun> {
  const { title, leaveOut } = options
  if (lease.record.journal) throw unfinishedUndo(lease.record.info)
  assertNoProgram(lease.record)
  if (lease.record.info.workspace)
    throw new BelayError(
      'invalid-worktree',
      "A program runs on this machine, and this session's files are in a workspace.",
    )
  const undo = undoFor(lease.record.info)
  await undo.recoverOrRefuse(lease)
  const recorder = await openRecorder(undo.operations(), options)
  const program = { runId, runner: thisProcess(), cursor: recorder.cursor, leaveOut, label: title }
  const [{ updatedAt }, startedAt] = [lease.record.info, Date.now()]
  await lease.flush((record) => ({
    record: { ...record, program, info: { ...record.info, program: title, updatedAt: startedAt } },
  }))
  return { recorder, updatedAt, startedAt }
}

async function supervise(
  { store }: Services,
  id: string,
  recorder: Recorder,
  relay: SignalRelay,
  { command, args, cwd, env }: ProgramOptions,
): Promise<ProcessEnd> {
  const stopper = new ProgramStopper()
  const signal = stopper.forced
  const { pid, ended } = await startGuarded(() => recorder.spawn(command, args, { cwd, env, signal }), signal)
  relay.aimAt(pid)
  const heed = (record: { program?: ProgramRecord } | undefined): void => {
    if (record?.program?.stop) stopper.stop(pid, record.program.stop.mode)
  }
  const unwatch = store.watch(id, heed)
  const unfollow = followSuspension(pid)
  // A stop may have come while the program was starting.
  store.get(id).then(heed, () => {})
  try {
    return await ended
  } finally {
    relay.aimAt(undefined)
    unfollow()
    unwatch()
  }
}

function outcomeOf(end: ProcessEnd, stop: ProgramRecord['stop']): TurnOutcome {
  const { exitCode, signal, interrupted, recorderDied } = end
  if (recorderDied)
    return { status: 'failed', error: { code: 'write-log-failed', message: "The write log's recorder died." } }
  if (stop) return { status: interrupted ? 'aborted' : 'stopped', cause: stop.cause }
  if (signal) return { status: 'aborted', cause: { source: 'shutdown', reason: `the program was ended by ${signal}` } }
  if (exitCode === 0) return { status: 'completed' }
  return { status: 'failed', error: { code: 'program-failed', message: `The program exited with ${exitCode}.` } }
}
