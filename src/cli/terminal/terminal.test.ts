import { expect, it, onTestFinished, vi } from 'vitest'
import { listenToKeyboard } from './input/keyboard.ts'
import { Terminal } from './terminal.ts'

vi.mock('./input/keyboard.ts', { spy: true })

it('asks only once the typing pauses, so that the end of a prompt is no answer', async () => {
  onTestFinished(() => void vi.restoreAllMocks())
  // The clock stands still, so the typing never pauses.
  vi.spyOn(performance, 'now').mockReturnValue(0)
  listenToKeyboard.mockImplementation(() => {})
  const terminal = new Terminal()
  vi.spyOn(terminal.screen, 'refresh').mockImplementation(() => {})
  const submitted = []
  terminal.listen().on('submit', (text) => submitted.push(text))
  const [keyboard] = listenToKeyboard.mock.lastCall
  const type = (text) => [...text].map((sequence) => keyboard.key({ sequence }))

  type('take option ')
  const withdrawn = new AbortController()
  const answer = terminal.ask('$ rm a', 'Run this command?', ['always', 'no'], withdrawn.signal)
  type('a')
  keyboard.key({ name: 'return' })
  withdrawn.abort()
  expect([submitted, await answer]).toEqual([['take option a'], undefined])
})
