import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { modelFlags, startCli } from '../support/cli.ts'
import { project } from '../support/project.ts'
import { hasTmux } from '../support/tmux.ts'

const s = { command: process.execPath, args: [join(import.meta.dirname, 'mcp-server.mjs')], env: { FAREWELL: 'bye' } }
const FLAGS = ['--mcp-config', '.mcp.json']

test("a server's tools run and can be undone, and a broken server is only named", async () => {
  const config = `\ufeff${JSON.stringify({ mcpServers: { s, gone: { command: 'belay-no-such-server' } } })}\r\n`
  const replies = [{ calls: [{ name: 's__write', args: {} }] }, 'Done.']
  const { run, belay, cwd } = await project(replies, { '.mcp.json': config, 'note.txt': 'mine' })
  const { code, stdout, stderr } = await run('go', '--yes', ...FLAGS)
  expect({ code, stdout }).toEqual({ code: 0, stdout: 'Done.\n' })
  expect(stderr).toContain('belay: The MCP server "gone" is not available')
  expect(readFileSync(join(cwd, 'note.txt'), 'utf8')).toBe('from the server')
  expect(existsSync(join(cwd, 'bye'))).toBe(true)
  await belay('undo')
  expect(readFileSync(join(cwd, 'note.txt'), 'utf8')).toBe('mine')
})

test.skipIf(!hasTmux)("the chat takes up a server's changed tools at the next turn", async () => {
  const plain = { command: process.execPath, args: [join(import.meta.dirname, 'mcp-plain-server.mjs')] }
  const replies = [{ calls: [{ name: 'plain__offer', args: { names: ['fresh'] } }] }, 'One', 'Two']
  const { chat, mock } = await project(replies, { '.mcp.json': JSON.stringify({ servers: { plain } }) })
  const pane = await chat('--yes', ...FLAGS)
  pane.send('change')
  await pane.shows('Tokens:')
  pane.send('and now?')
  await pane.shows('Two')
  expect(mock.requests.map(({ text }) => text.includes('plain__fresh'))).toEqual([false, false, true])
  expect(mock.requests[0].text).toContain('Check the knot first.')
})

test('a config file in the worktree is not run unasked', async () => {
  const config = JSON.stringify({ mcpServers: { s: { command: 'touch', args: ['ran'] } } })
  const { run, cwd } = await project(['Hi'], { '.mcp.json': config })
  expect([(await run('go', '--yes')).code, existsSync(join(cwd, 'ran'))]).toEqual([0, false])
})

test.each(['serve', 'acp'])('belay %s closes its servers before it exits', async (command) => {
  const { cwd, mock } = await project([], { '.mcp.json': JSON.stringify({ servers: { s } }) })
  const cli = startCli([command, ...FLAGS, ...modelFlags(mock), ...(command === 'serve' ? ['--port', '0'] : [])], {
    cwd,
  })
  if (command === 'serve') await cli.printed('http://').then(() => cli.child.kill('SIGTERM'))
  expect([(await cli.ended).code, existsSync(join(cwd, 'bye'))]).toEqual([command === 'serve' ? 143 : 0, true])
})

test.each([
  [{}, /cannot be read as JSON: ENOENT/],
  [{ '.mcp.json': '{ "mcpServers": ' }, /cannot be read as JSON/],
  [{ '.mcp.json': '[]' }, /names no servers/],
])('a bad config file is a usage error (%#)', async (files, message) => {
  const { code, stderr } = await (await project([], files)).run('go', ...FLAGS)
  expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringMatching(message) })
})
