import { existsSync } from 'node:fs'
import { expect } from 'vitest'
import { alive } from '../../processes/tree.ts'
import { farPlace } from './far-place.ts'
import { startIn } from './project.ts'
import { LOST, tap } from './tap.ts'

export const LINES = 'one\ntwo\nthree\nfour\nfive\n'

/** A command that notes each of its runs beside the worktree, where no undo reaches. */
export const counted = (name) => `echo ${name} >> ../runs`

/**
 * A session on a far machine. After `cutWhen(test)`, the first message for which `test(line, from)` holds is lost, and
 * the link is cut.
 */
export async function startFar(files, { silenceMs, ...options } = {}) {
  let isDue
  const onMessage = (line, from) => {
    if (!isDue?.(line, from)) return
    isDue = undefined
    place.link.cut()
    return LOST
  }
  const via = ({ command }) => ({ connect: tap(command, { onMessage }) })
  const place = await farPlace({ decoy: true, via, silenceMs })
  return { ...(await startWith(place, files, options)), cutWhen: (test) => (isDue = test) }
}

export async function startWith(place, files, options) {
  const project = await startIn(place, files, options)
  return {
    ...project,
    runs: () => (existsSync(project.at('../runs')) ? project.read('../runs').trim().split('\n') : []),
    /** Edits the third line of `a`, and makes a file. Returns what `tree` would be with those edits. */
    editByHand(tree) {
      project.byHand('a', project.read('a').replace('three', 'mine'))
      project.byHand('mine', 'mine\n')
      return { ...tree, a: tree.a.replace('three', 'mine'), mine: project.tree().mine }
    },
  }
}

export const ended = (pids) => expect.poll(() => pids.filter(alive), { interval: 20 }).toEqual([])
