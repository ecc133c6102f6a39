import { expect, test } from 'vitest'
import { workspaceTools } from './index.ts'

const namesOf = (tools) => tools.map(({ name }) => name)

test('the tools that change files are exclusive, and the others outlast a failing sibling', () => {
  const tools = workspaceTools()
  expect(namesOf(tools.filter((tool) => tool.exclusive))).toEqual(['write', 'edit', 'shell', 'shell_kill'])
  expect(namesOf(tools.filter((tool) => tool.readOnly && tool.siblingAbort === false))).toEqual([
    'read',
    'glob',
    'grep',
    'shell_output',
  ])
})

test('only picks tools, and refuses a name that it does not know', () => {
  expect(namesOf(workspaceTools({ only: ['grep', 'read', 'grep'] }))).toEqual(['grep', 'read'])
  expect(namesOf(workspaceTools({ only: ['shell'] }))).toEqual(['shell', 'shell_output', 'shell_kill'])
  expect(() => workspaceTools({ only: ['bash'] })).toThrow('no workspace tool "bash"')
})
