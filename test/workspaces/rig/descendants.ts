import { spawnSync } from 'node:child_process'
import { randomInt } from 'node:crypto'
import { expect, onTestFinished } from 'vitest'
import { KINDS, mentioning, treeScript } from '../../processes/tree.ts'

/**
 * A script that starts a process of each kind. A sandbox has process ids of its own, so these are known by how long
 * they sleep. That is longer than a test may take, so none ends by itself.
 */
export function descendants(kinds = Object.values(KINDS)) {
  const seconds = `300.${randomInt(1e9, 1e10)}`
  const sleepers = () => mentioning(`sleep\0${seconds}`)
  onTestFinished(() => void spawnSync('kill', ['-KILL', ...sleepers()]))
  return {
    script: treeScript(kinds, seconds),
    /** How many of them run. */
    count: () => sleepers().length,
    started: () => expect.poll(sleepers, { interval: 20 }).toHaveLength(kinds.length),
  }
}
