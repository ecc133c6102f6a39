// One runtime for many sequences. Its model and its `run` tool do whatever the current sequence says.
import { mkdtempSync, realpathSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { z } from 'zod'
import { CONVERSATION, type Tool } from '../../../src/executor/index.ts'
import { Agent, defineTool } from '../../../src/exports/core.ts'
import { createRuntime, MemoryStore } from '../../../src/exports/session.ts'
import { scriptedModel } from '../../../src/exports/testing.ts'
import { workspaceTools } from '../../../src/exports/tools.ts'
import { currentScope } from '../../../src/scope/index.ts'
import { Pauses } from './pauses.ts'
import { Sequence } from './sequence.ts'
import { buildTemplate, gitEnvironment } from './template.ts'

export interface Failure {
  seed: number
  error: Error
  /** The seed, the steps and the error, for a person to read. */
  text: string
}

/** A `MemoryStore` keeps every session, so a long run takes a new runtime after this many sequences. */
const SEQUENCES_PER_RUNTIME = 500

/** Under `log`, every command runs in the real shell tool. So a seed draws another sequence than under `compare`. */
export type Recording = 'compare' | 'log'

/** Runs the seeds from `from` up to but not including `to`, and yields each that fails. */
export async function* failuresIn(from: number, to: number, recording: Recording): AsyncGenerator<Failure> {
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'belay-property-')))
  const dataDir = join(scratch, 'data')
  const remove = (path: string) => rmSync(path, { recursive: true, force: true, maxRetries: 3 })
  let sequence: Sequence
  // It declares no paths, so it is recorded like a shell command.
  const run = defineTool({
    name: 'run',
    description: 'Runs a command.',
    parameters: z.object({ command: z.string() }),
    execute: (_, { callId }) => sequence.execute(callId),
  })
  const model = scriptedModel((request) => sequence.reply(request))
  const tools = workspaceTools({ env: gitEnvironment(scratch) }).map((tool) =>
    tool.name === 'write' ? forgetful(tool) : tool,
  )
  const agent = new Agent({ model, tools: [...tools, run] })
  const pauses = recording === 'log' ? new Pauses(join(scratch, 'pauses')) : undefined

  try {
    const copyTemplate = buildTemplate(scratch)
    for (let first = from; first < to; first += SEQUENCES_PER_RUNTIME) {
      const runtime = await createRuntime({ agent, dataDir, recording, store: new MemoryStore() })
      try {
        for (let seed = first; seed < Math.min(to, first + SEQUENCES_PER_RUNTIME); seed++) {
          const worktree = join(scratch, `project-${seed}`)
          copyTemplate(worktree)
          sequence = new Sequence(seed, runtime, worktree, pauses)
          const error = await sequence.play().catch((error) => error)
          // Deleting the sessions would pack their store first. Without the folder, the next `gc` does not visit it.
          remove(join(dataDir, 'snapshots'))
          remove(worktree)
          if (error) yield { seed, error, text: [`Seed ${seed}:`, ...sequence.steps, error.message].join('\n  ') }
        }
      } finally {
        await runtime.close()
      }
    }
  } finally {
    pauses?.close()
    remove(scratch)
  }
}

/** Makes `write` take every file for one that the model has never seen, so that it also writes over people's edits. */
function forgetful(write: Tool): Tool {
  return {
    ...write,
    execute(args, ctx) {
      CONVERSATION.set(currentScope(), { messages: [] })
      return write.execute(args, ctx)
    },
  }
}
