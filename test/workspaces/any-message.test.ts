import { watch } from 'node:fs'
import fc from 'fast-check'
import { describe, expect, onTestFinished, test } from 'vitest'
import { bothWays } from '../support/recording.ts'
import { edit, shell, write } from '../undo/support.ts'
import { HAS_FAR_MACHINE } from './rig/far-machine.ts'
import { counted, ended, LINES, startFar } from './rig/faults.ts'

const RUNS = Number(process.env.PROPERTY_RUNS ?? 6)

/** The session's pending undo, if any, once one that was cut off has been finished or rolled back. */
async function settledUndo(session) {
  await expect.poll(async () => (await session.info()).unfinishedUndo).toBeUndefined()
  return (await session.info()).revert
}

describe.runIf(HAS_FAR_MACHINE)('a link that is cut', () => {
  test('after a write, and before its answer, leaves a call that can be undone around a hand edit', async () => {
    const { session, place, turn, tree, read, cutWhen, editByHand } = await startFar({ a: LINES })
    const [before, farEnds] = [tree(), place.farEnds()]
    cutWhen((_, from) => from === 'far' && read('a') !== LINES && !place.link.down())
    const { statuses, messageId } = await turn(write('a', LINES.replace('one', '1')))
    await ended(farEnds)
    const expected = editByHand(before)
    place.link.up()
    await session.revert({ messageId })
    expect([statuses, tree()]).toEqual([['abandoned'], expected])
  })

  bothWays('at any message of a turn', (way) => {
    test('runs no call twice, reports none falsely, and leaves a turn that can be undone exactly', async () => {
      const { session, place, turn, tree, sh, runs, cutWhen } = await startFar({ a: LINES, b: 'b\n' }, way)
      const before = tree()
      /** Returns how many messages passed. */
      async function cutTurnAfter(count) {
        const farEnds = place.farEnds()
        let seen = 0
        cutWhen(() => seen++ === count)
        const { status, statuses, messageId } = await turn(
          shell(`${counted(0)}; echo more >> b; echo out; mkdir d`),
          edit('a', 'one', '1'),
          shell(`${counted(2)}; rm b`),
          write('new/file', 'x'),
        )
        cutWhen(undefined)
        if (seen > count) await ended(farEnds)
        expect(status).toBe('completed')
        for (const at of [0, 2]) {
          const allowed = { succeeded: [1], abandoned: [0, 1], failed: [0] }[statuses[at]]
          expect(allowed, statuses.join()).toContain(runs().filter((name) => name === `${at}`).length)
        }
        sh('rm -f ../runs')
        await session.revert({ messageId })
        expect(tree()).toEqual(before)
        return seen
      }
      const all = await cutTurnAfter(Number.POSITIVE_INFINITY)
      const holds = async (count) => void (await cutTurnAfter(count))
      await fc.assert(fc.asyncProperty(fc.noBias(fc.nat(all - 1)), holds), {
        seed: 1,
        numRuns: RUNS,
        endOnFailure: true,
      })
    })
  })

  test('at any message of an undo leaves all of it done or none', async () => {
    const { session, place, turn, tree, cutWhen } = await startFar({ a: LINES, b: 'b\n' })
    const before = tree()
    const { messageId } = await turn(shell('echo more >> a; mkdir d; mv b d'))
    const after = tree()
    /** Returns how many messages passed. */
    async function cutUndoAfter(count) {
      const farEnds = place.farEnds()
      let seen = 0
      cutWhen(() => seen++ === count)
      const error = await session.revert({ messageId }).then(
        () => undefined,
        (error) => error,
      )
      cutWhen(undefined)
      if (seen > count) await ended(farEnds)
      const revert = await settledUndo(session)
      expect(tree()).toEqual(revert ? before : after)
      if (!error) expect(revert).toEqual({ messageId })
      else expect(error.code).toMatch(/^(workspace-unreachable|undo-unfinished)$/)
      if (revert) expect(error?.message ?? '').not.toMatch(/nothing was changed/i)
      await session.unrevert()
      expect(tree()).toEqual(after)
      return seen
    }
    const all = await cutUndoAfter(Number.POSITIVE_INFINITY)
    const holds = async (count) => void (await cutUndoAfter(count))
    await fc.assert(fc.asyncProperty(fc.noBias(fc.nat(all - 1)), holds), { seed: 1, numRuns: RUNS, endOnFailure: true })
  })

  test.each([
    ['alone', () => {}],
    ['as its far end is killed', ([pid]) => process.kill(pid, 'SIGKILL')],
  ])('%s, while an undo replaces files, leaves all of it done or none', async (_, alsoTo) => {
    const files = Object.fromEntries(Array.from({ length: 500 }, (_, n) => [`f${n}`, `old ${n}`]))
    const { session, place, turn, tree, at } = await startFar(files)
    const before = tree()
    const { messageId } = await turn(shell('for f in f*; do echo new >> $f; done'))
    const [after, farEnds] = [tree(), place.farEnds()]
    const watcher = watch(at('.'), (_, name) => {
      if (!/^f\d+$/.test(name)) return
      watcher.close()
      alsoTo(farEnds)
      place.link.down()
    })
    onTestFinished(() => watcher.close())
    await expect(session.revert({ messageId })).rejects.toMatchObject({ code: 'undo-unfinished' })
    await ended(farEnds)
    place.link.up()
    const revert = await settledUndo(session)
    expect(tree()).toEqual(revert ? before : after)
    await (revert ? session.unrevert() : session.revert({ messageId }))
    expect(tree()).toEqual(revert ? after : before)
  })
})
