import { describe } from 'vitest'
import { whyNoLog } from '../../src/snapshot/index.ts'

export const HAS_LOG = (await whyNoLog()) === undefined

/** The options of a runtime for a test that is about comparing trees. */
export const COMPARED = { recording: 'compare' } as const

/** Defines the same tests for each way of recording. `define` gets the options of the runtime. */
export function bothWays(name: string, define: (way: { recording: 'compare' | 'log' }) => void): void {
  describe(`${name}, by comparison`, () => define(COMPARED))
  describe.runIf(HAS_LOG)(`${name}, by the log`, () => define({ recording: 'log' }))
}
