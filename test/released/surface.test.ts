import { execFile } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'

const pathOf = (name: string): string => fileURLToPath(new URL(name, import.meta.url))
const RELEASED = readFileSync(pathOf('surface.txt'), 'utf8')

/** Turns each line "subject: a b" into "subject: a" and "subject: b". */
function itemsOf(listing: string): string[] {
  return listing
    .trim()
    .split('\n')
    .flatMap((line) => {
      const [subject, names = ''] = line.split(': ')
      return names.split(' ').map((name) => `${subject}: ${name}`)
    })
}

function missingFrom(listing: string): string[] {
  const present = new Set(itemsOf(listing))
  return itemsOf(RELEASED).filter((item) => !present.has(item))
}

test('the built package still has every export, type, member, command, flag and route that was released', async () => {
  const { stdout } = await promisify(execFile)(process.execPath, [pathOf('list-surface.mjs'), pathOf('../..')])
  expect(missingFrom(stdout)).toEqual([])
})

test('the comparison reports what was removed, and accepts what was added', () => {
  const changed = RELEASED.replace('belay-agent values: Agent ', 'belay-agent values: Robot ')
  expect(missingFrom(`${changed}route /api/new: GET\n`)).toEqual(['belay-agent values: Agent'])
})
