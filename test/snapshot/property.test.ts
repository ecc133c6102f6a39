import { chmodSync, lstatSync, mkdirSync, readdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { mergeText } from '../../src/snapshot/restore/merge-text.ts'
import { picture, setUp } from './support.ts'

const path = fc
  .array(fc.constantFrom('a', 'a.b', '[é]\n'), { minLength: 1, maxLength: 3 })
  .map((names) => names.join('/'))
const action = fc.record({
  kind: fc.constantFrom('write', 'write', 'remove', 'folder', 'link', 'chmod', 'rename'),
  path,
  other: path,
  bytes: fc.uint8Array({ maxLength: 4 }),
  mode: fc.constantFrom(0o700, 0o755, 0o775),
})
type Action = typeof action extends fc.Arbitrary<infer Value> ? Value : never

function act(worktree: string, { kind, path, other, bytes, mode }: Action) {
  const statOf = (absolute: string) => lstatSync(absolute, { throwIfNoEntry: false })
  const remove = (absolute: string) => rmSync(absolute, { recursive: true, force: true })
  const reach = (absolute: string): string => {
    const folder = dirname(absolute)
    if (folder !== worktree && !statOf(reach(folder))?.isDirectory()) {
      remove(folder)
      mkdirSync(folder)
    }
    return absolute
  }
  const target = reach(join(worktree, path))
  const stats = statOf(target)
  if (kind === 'chmod') {
    if (stats && !stats.isSymbolicLink()) chmodSync(target, mode)
  } else if (kind === 'rename') {
    if (!stats || other.startsWith(path) || path.startsWith(other)) return
    remove(reach(join(worktree, other)))
    renameSync(target, join(worktree, other))
  } else {
    if (kind !== 'write' || !stats?.isFile()) remove(target)
    if (kind === 'write') writeFileSync(target, bytes)
    if (kind === 'folder') mkdirSync(target, mode)
    if (kind === 'link') symlinkSync('nowhere', target)
  }
}

test('undo to any call gives the tree as it was, whatever was done by hand since, and redo loses none of that', async () => {
  const { worktree, call, undo, fsck } = setUp()
  const actions = fc.array(action, { maxLength: 4 })
  const calls = fc.array(fc.tuple(actions, fc.boolean()), { minLength: 1, maxLength: 4 })
  const property = fc.asyncProperty(actions, calls, fc.nat(), actions, async (start, steps, pick, hand) => {
    const perform = (list: Action[]) => () => {
      for (const one of list) act(worktree, one)
    }
    for (const name of readdirSync(worktree)) rmSync(join(worktree, name), { recursive: true })
    perform(start)()
    const [pictures, patches] = [[picture(worktree)], []]
    for (const [list, declared] of steps) {
      patches.push(
        await call(
          perform(list),
          declared ? list.flatMap((one) => [one.path, one.other]).map((one) => one.split('/')[0]) : undefined,
        ),
      )
      pictures.push(picture(worktree))
    }
    const boundary = pick % steps.length
    const plan = await undo(patches.slice(boundary))
    expect([plan.conflicts, picture(worktree)]).toEqual([[], pictures[boundary]])
    await undo([plan])
    expect(picture(worktree)).toEqual(pictures.at(-1))

    perform(hand)()
    const edited = picture(worktree)
    const byHand = Object.entries(edited).filter(
      ([name, what]) => !what.startsWith('4') && what.slice(7) !== pictures.at(-1)[name]?.slice(7),
    )
    for (const onConflict of ['skip', 'overwrite'] as const) {
      const forced = await undo(patches.slice(boundary), onConflict)
      const now = picture(worktree)
      if (onConflict === 'skip') for (const [name, what] of byHand) expect(now[name]?.slice(7)).toBe(what.slice(7))
      await undo([forced])
      expect(picture(worktree)).toEqual(edited)
    }
  })
  await fc.assert(property, { seed: 5, numRuns: Number(process.env.RUNS ?? 80) })
  fsck()
})

test('edits to lines that are apart merge into both', () => {
  const edit = fc.constantFrom('keep', 'change', 'drop', 'add')
  const property = fc.property(fc.array(fc.tuple(edit, fc.boolean())), fc.constantFrom('\n', '\r\n'), (edits, eol) => {
    const text = (...sides: boolean[]) => {
      const lines = edits.flatMap(([kind, side], at) => {
        const edited = { keep: [`${at}`], change: [`\xff${at}`], drop: [], add: [`${at}`, `+${at}`] }[kind]
        return [...(sides.includes(side) ? edited : [`${at}`]), `gap ${at}`]
      })
      return Buffer.from(lines.join(eol), 'latin1')
    }
    expect(mergeText(text(), text(true), text(false))).toEqual({ bytes: text(true, false), hunks: [] })
  })
  fc.assert(property, { seed: 5 })
})
