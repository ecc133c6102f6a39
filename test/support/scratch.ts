import { spawnSync } from 'node:child_process'
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { onTestFinished } from 'vitest'
import type { Tool, ToolResult } from '../../src/executor/index.ts'
import { runIn, Scope } from '../../src/scope/index.ts'

/** A temporary folder that holds `files`, and is removed when the current test ends. */
export function scratchDir(files: Record<string, string | Uint8Array> = {}): string {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'belay-test-')))
  onTestFinished(() => rmSync(dir, { recursive: true, force: true, maxRetries: 3 }))
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true })
    writeFileSync(join(dir, path), content)
  }
  return dir
}

export interface Call {
  /** By default a new one, which is closed when the call ends. */
  scope?: Scope
  update?(progress: string): void
}

/** Runs one tool in a folder, with no agent around it. */
export async function callTool(tool: Tool, worktree: string, args: object, call: Call = {}): Promise<ToolResult> {
  const { scope = new Scope(), update = () => {} } = call
  const defer = scope.defer.bind(scope)
  const ctx = { callId: 'call', signal: scope.signal, update, defer, context: {}, worktree, sessionId: undefined }
  try {
    const result = await runIn(scope, () => tool.execute(args, ctx))
    return typeof result === 'string' ? { content: result } : result
  } finally {
    await scope.close()
  }
}

/** Asks `ps`, so as not to trust the code under test. A process that waits to be reaped has ended. */
export function isRunning(pid: number | string): boolean {
  const { stdout, error } = spawnSync('ps', ['-o', 'stat=', '-p', String(pid)], { encoding: 'utf8' })
  if (error) throw error
  return /^\s*[^Z\s]/.test(stdout)
}
