import { isAbsolute } from 'node:path'
import { createInterface } from 'node:readline'
import type { Readable } from 'node:stream'
import { pathToFileURL } from 'node:url'
import { serialize } from 'node:v8'
import { defineTool, type Tool, type ToolContext, type ToolResult } from '../../executor/index.ts'
import { BelayError, messageOf } from '../../messages/index.ts'
import { currentScope, detached } from '../../scope/index.ts'
import { packageFile, RUN_FILE_ENV } from '../package-files/index.ts'
import { spawn } from '../spawn.ts'
import { loaderFlags } from './node-flags.ts'

export interface IsolatedCall extends Pick<ToolContext, 'callId' | 'key' | 'worktree' | 'sessionId'> {
  url: string
  args: unknown
  context: { value: unknown } | { problem: string }
  graceMs: number | undefined
}

export type ChildReply = { type: 'result'; result: ToolResult } | { type: 'error'; message: string }

/**
 * Loads the tool that a module exports by default, and runs each of its calls in a new Node process,
 * so that a stop or a timeout ends even a busy loop.
 *
 * @example
 * const solver = await isolate(new URL('./solver.js', import.meta.url))
 */
export function isolate<Args = unknown, Context = unknown>(moduleUrl: URL | string): Promise<Tool<Args, Context>> {
  // An agent reads a tool's name first, so a getter on the promise can explain a missing await.
  return Object.defineProperty(load<Args, Context>(String(moduleUrl)), 'name', {
    get(): never {
      throw new BelayError('invalid-tool', 'isolate() returns a promise of a tool. Write await isolate(url).')
    },
  })
}

async function load<Args, Context>(location: string): Promise<Tool<Args, Context>> {
  const url = isAbsolute(location) ? pathToFileURL(location).href : location
  if (!URL.canParse(url)) {
    const advice = `Write isolate(new URL('${location}', import.meta.url)).`
    throw new BelayError('invalid-tool', `isolate() needs a URL or an absolute path. ${advice}`)
  }
  const entry = packageFile('#isolate-child')
  // The child loads this same file, so a bundler must leave the import alone.
  const loading = detached(() => import(/* webpackIgnore: true */ url))
  const module: { default?: Tool<Args, Context> } = await loading.catch((cause: unknown) => {
    throw new BelayError('invalid-tool', `Could not load ${url}: ${messageOf(cause)}`, { cause })
  })
  if (typeof module.default?.execute !== 'function') {
    throw new BelayError('invalid-tool', `${url} exports no tool. Write export default defineTool({ ... }) there.`)
  }
  return defineTool({ ...module.default, execute: (args, ctx) => callInChild(entry, url, args, ctx) })
}

async function callInChild(entry: string, url: string, args: unknown, ctx: ToolContext): Promise<ToolResult> {
  const { callId, key, worktree, sessionId } = ctx
  const { NODE_OPTIONS, ...env } = process.env
  const child = spawn(process.execPath, [...loaderFlags(process.execArgv, NODE_OPTIONS), entry], {
    env: { ...env, ...RUN_FILE_ENV },
    signal: ctx.signal,
    stdio: ['ignore', 'inherit', 'inherit', 'ipc', 'pipe'],
    serialization: 'advanced',
  })
  if (child.pid === undefined) await child.ended

  let answer: ChildReply | undefined
  child.on('message', (report: ChildReply | null) => {
    if (report?.type === 'result' || report?.type === 'error') answer ??= report
  })
  // A kill can cut the last line short, and only a whole one ends in a tab.
  createInterface(child.stdio[4] as Readable).on('line', (line) => line.endsWith('\t') && ctx.update(JSON.parse(line)))
  // The last message may be read after the exit.
  const closed = new Promise((resolve) => child.once('close', resolve))
  const context = portable(ctx.context)
  const call: IsolatedCall = { url, args, callId, key, worktree, sessionId, context, graceMs: currentScope()?.graceMs }
  // A child that died before it could be written to is reported below.
  child.send(call, () => {})
  const [{ exitCode, signal }] = await Promise.all([child.ended, closed])

  if (answer?.type === 'result') return answer.result
  ctx.signal.throwIfAborted()
  const how = signal ? `was killed by ${signal}` : `exited with code ${exitCode}`
  throw new BelayError('isolate-failed', answer?.message ?? `The tool's process ${how} before it gave a result.`)
}

/** A context that holds a connection or a function must not fail a tool that never looks at it. */
function portable(value: unknown): IsolatedCall['context'] {
  try {
    serialize(value)
    return { value }
  } catch (error) {
    return { problem: messageOf(error) }
  }
}
