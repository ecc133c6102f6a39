import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { callTool, isRunning, scratchDir } from '../../test/support/scratch.ts'
import { detached, OWNERSHIP, Scope } from '../scope/index.ts'
import { localWorkspace, WORKSPACE, type Workspace } from '../workspace/index.ts'
import { type WorkspaceToolsOptions, workspaceTools } from './index.ts'

const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=='

/**
 * A workspace whose files are in `root`, whatever worktree is asked for. As in one on another machine,
 * requests arrive as JSON and outside the caller's scope, so only the signal can stop them.
 */
function workspaceAt(root: string, operations: string[]): Workspace {
  const forward =
    (name: keyof Workspace) =>
    (request: object, ...rest: unknown[]) => {
      operations.push(name)
      const moved = { ...JSON.parse(JSON.stringify(request)), worktree: root }
      return detached(() => Reflect.apply(localWorkspace[name], localWorkspace, [moved, ...rest]))
    }
  return {
    readFile: forward('readFile'),
    changeFile: forward('changeFile'),
    findFiles: forward('findFiles'),
    searchText: forward('searchText'),
    startCommand: forward('startCommand'),
  }
}

/** The worktree that the tools are given does not exist on this machine, so a tool that bypassed the port would fail. */
function setUp(files: Parameters<typeof scratchDir>[0] = {}, options?: WorkspaceToolsOptions) {
  const [root, near] = [scratchDir(files), scratchDir()]
  const operations: string[] = []
  const session = new Scope()
  onTestFinished(async () => void (await session.close()))
  WORKSPACE.set(session, workspaceAt(root, operations))
  OWNERSHIP.set(session, { runId: 'run', run: session, starters: [], owner: session })
  const tools = new Map(workspaceTools(options).map((tool) => [tool.name, tool]))
  const call = (name: string, args: object, scope = new Scope({ parent: session }), update = (_: string) => {}) =>
    callTool(tools.get(name), join(near, 'absent'), args, { scope, update })
  return { root, near, operations, session, call }
}

test('read, glob and grep each take one operation of the workspace', async () => {
  const { call, operations } = setUp({ 'src/a.txt': 'one\ntwo\n', 'dot.png': Buffer.from(PNG, 'base64') })
  expect((await call('read', { path: 'src/a.txt' })).content).toBe('1\tone\n2\ttwo')
  expect((await call('read', { path: 'dot.png' })).content[1]).toMatchObject({ type: 'image', data: PNG })
  expect((await call('glob', { pattern: '*.txt' })).content).toBe('src/a.txt')
  expect((await call('grep', { pattern: 'two', context: 1 })).content).toBe('src/a.txt:1-one\nsrc/a.txt:2:two')
  expect(operations).toEqual(['readFile', 'readFile', 'findFiles', 'searchText'])
})

test('write and edit change the files of the workspace, and none on this side', async () => {
  const { call, operations, root, near } = setUp()
  await call('write', { path: 'new/b.txt', content: 'old' })
  await call('edit', { path: 'new/b.txt', oldText: 'old', newText: 'new' })
  expect(readFileSync(join(root, 'new/b.txt'), 'utf8')).toBe('new')
  expect(readdirSync(near)).toEqual([])
  expect(operations).toEqual(['changeFile', 'changeFile'])
})

test('a command runs in the workspace, with variables added and removed', async () => {
  const { call, operations, root } = setUp({}, { env: { ADDED: 'yes', PAGER: undefined } })
  expect((await call('shell', { command: 'echo "$PWD $ADDED [$PAGER]"' })).content).toBe(`${root} yes []\n`)
  expect(operations).toEqual(['startCommand'])
})

test('a forced stop reaches a command through its signal', async () => {
  const { call, session } = setUp()
  const scope = new Scope({ parent: session })
  let pid = ''
  const running = call('shell', { command: 'echo $$; exec sleep 60' }, scope, (text) => {
    pid ||= text.trim()
    scope.stop('force', { source: 'user' })
  })
  await expect(running).rejects.toMatchObject({ name: 'AbortError' })
  expect(isRunning(pid)).toBe(false)
})

test('a background command is started, read and ended in the workspace', async () => {
  const { call, operations, root } = setUp()
  const { details } = await call('shell', { command: 'echo "$$ $PWD"; exec sleep 60', background: true })
  const { id } = details as { id: string }
  const [pid, folder] = String((await call('shell_output', { id, waitMs: 60_000 })).content).split(/\s/)
  expect([isRunning(pid), folder]).toEqual([true, root])
  await call('shell_kill', { id })
  expect(isRunning(pid)).toBe(false)
  expect(operations).toEqual(['startCommand'])
})

test('no tool imports a way around the workspace', () => {
  const folder = new URL('.', import.meta.url)
  const bypass = /'node:(fs|child_process|net|os)\b|\/process\/|localWorkspace|process\.(env|cwd|kill)/
  const sources = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((name) =>
    /(?<!\.test)\.ts$/.test(name),
  )
  expect(sources).toContain('workspace-tools.ts')
  expect(sources.filter((name) => bypass.test(readFileSync(new URL(name, folder), 'utf8')))).toEqual([])
})
