import { expect, onTestFinished, test, vi } from 'vitest'
import { agentWith, tool } from '../../test/support/runs.ts'

test('a misspelt option is warned of once, and a known one never', () => {
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {})
  onTestFinished(() => warn.mockRestore())
  agentWith([], { permision: { mode: 'ask' }, maxSteps: 3, system: 'Be brief.' }).with({ name: 'copy' })
  expect(warn.mock.calls).toEqual([[expect.stringContaining('no option "permision"'), 'BelayWarning']])
})

test('a list of tools inside the list is named as the mistake', () => {
  expect(() => agentWith([], { tools: [[tool('a', () => '')]] })).toThrow('Spread it')
})
