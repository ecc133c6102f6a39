import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process'
import { once } from 'node:events'
import { fileURLToPath } from 'node:url'
import { onTestFinished } from 'vitest'
import type { Mock, Provider } from './mock/index.ts'
import { NODE_FLAGS } from './node.ts'
import { scratchDir } from './scratch.ts'

export const BIN = fileURLToPath(new URL('../../dist/cli/bin.js', import.meta.url))
export const START = fileURLToPath(new URL('../../dist/cli/start.js', import.meta.url))

/** An `--agent` module whose first model breaks off, whose fallback makes a call, and whose `stopWhen` ends the turn. */
export const FALLING_BACK = `import { Agent } from 'belay-agent'
  import { scriptedModel } from 'belay-agent/testing'
  export default new Agent({
    model: scriptedModel([{ text: 'Lost', error: new Error('Down') }]),
    fallbackModels: [scriptedModel([{ text: 'Kept', calls: [{ name: 'look' }] }], { modelId: 'second' })],
    maxRetries: 0,
    stopWhen: () => true,
  })`

export interface CliOptions {
  cwd?: string
  /** The whole environment, but for PATH and a scratch data folder: the developer's own keys and sessions never reach the command. */
  env?: Record<string, string>
  input?: string
  entry?: string
}

export interface Cli {
  child: ChildProcessWithoutNullStreams
  /** Resolves once standard output holds `text`. */
  printed(text: string): Promise<void>
  ended: Promise<{ code: number | null; stdout: string; stderr: string }>
}

export function environment(env: CliOptions['env']): NodeJS.ProcessEnv {
  // Without HOME, Node asks the system for the home folder, and would find the developer's configuration.
  const ownConfig = env?.HOME === undefined && { XDG_CONFIG_HOME: scratchDir() }
  return { PATH: process.env.PATH, BELAY_DATA_DIR: scratchDir(), ...ownConfig, ...env }
}

/** Starts the built command, with pipes for all three streams. */
export function startCli(args: string[], { cwd, env, input = '', entry = BIN }: CliOptions = {}): Cli {
  const child = spawn(process.execPath, [...NODE_FLAGS, entry, ...args], { cwd, env: environment(env) })
  const seen = { stdout: '', stderr: '' }
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].setEncoding('utf8').on('data', (text) => {
      seen[name] += text
    })
  }
  child.stdin.end(input)
  const ended = once(child, 'close').then(([code]) => ({ code, ...seen }))
  onTestFinished(async () => {
    child.kill()
    await ended
  })

  async function printed(text: string): Promise<void> {
    while (!seen.stdout.includes(text)) {
      const next = await Promise.race([once(child.stdout, 'data'), ended])
      if ('code' in next) throw new Error(`The command ended without printing "${text}": ${JSON.stringify(next)}`)
    }
  }
  return { child, printed, ended }
}

export function runCli(args: string[], options?: CliOptions): Cli['ended'] {
  return startCli(args, options).ended
}

/** The flags that point the command at a mock. */
export function modelFlags(mock: Mock, provider: Provider = 'openai-compatible'): string[] {
  return ['--model', `${provider}/${mock.modelId}`, '--base-url', mock.url]
}

/** A reply that runs these commands, one after the other. */
export function shellCalls(...commands: string[]): { calls: { name: string; args: { command: string } }[] } {
  return { calls: commands.map((command) => ({ name: 'shell', args: { command } })) }
}
