import { existsSync } from 'node:fs'
import { parentPort, workerData } from 'node:worker_threads'
import { BelayError, messageOf } from '../../messages/index.ts'
import { git } from '../git/command.ts'
import { collect } from '../repository/gc.ts'
import { Repository } from '../repository/repository.ts'
import { Scanner } from '../scan/scanner.ts'
import { Worktree } from '../scan/worktree.ts'
import { type Context, operations } from './operations.ts'
import type { Answer, Job, WorkerData } from './protocol.ts'

type Place = Pick<Context, 'repository' | 'worktree' | 'scanner'> & { damage?: string }

/** How many worktrees' passes are remembered. */
const MAX_PLACES = 32

const settings: WorkerData = workerData
/** The one that was used longest ago comes first. */
const places = new Map<string, Place>()

parentPort?.on('message', (job: Job) => parentPort?.postMessage(answer(job)))

function answer(job: Job): Answer {
  try {
    return { value: perform(job) }
  } catch (error) {
    if (error instanceof BelayError) return { code: error.code, message: error.message }
    const place = job.target.worktree || job.target.repository
    return { code: 'snapshot-failed', message: `Could not do ${job.operation} for ${place}: ${messageOf(error)}` }
  }
}

function perform({ operation, target, args, touched }: Job): unknown {
  if (operation === 'gc' || operation === 'release') {
    if (!existsSync(target.repository)) return operation === 'gc' ? { before: 0, after: 0 } : undefined
    const repository = new Repository(target.repository, settings.thread)
    if (operation === 'gc') return collect(repository)
    repository.release(target.owner)
    collect(repository)
    return undefined
  }
  const place = placeOf(target)
  const run = operations[operation] as (context: Context, ...args: unknown[]) => unknown
  return place.repository.use(() => {
    const { damage } = place.repository.objects
    if (damage !== place.damage) place.scanner.forget()
    place.damage = damage
    return run({ ...place, owner: target.owner, touched }, ...args)
  })
}

function placeOf(target: Job['target']): Place {
  if (places.size === 0) git(['--version'])
  const key = `${target.repository}\0${target.worktree}`
  let place = places.get(key)
  if (!place) {
    const repository = new Repository(target.repository, settings.thread)
    const worktree = new Worktree(target.worktree, repository.objects, settings)
    place = { repository, worktree, scanner: new Scanner(worktree) }
  }
  places.delete(key)
  places.set(key, place)
  for (const oldest of places.keys()) if (places.size > MAX_PLACES) places.delete(oldest)
  return place
}
