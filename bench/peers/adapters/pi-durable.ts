// pi-durable on MemoryStorage: one harness, a conversation per run. History is the conversation.
import { findPackageJSON } from 'node:module'
import { tmpdir } from 'node:os'
import { pathToFileURL } from 'node:url'
import { BACKGROUND_CONTEXT as context } from '@earendil-works/chord/context'
import {
  AssistantEntry,
  type Conversation,
  createRegistry,
  defineExtension,
  defineTool,
  Harness,
  type HarnessOptions,
  type LiveState,
  MemoryStorage,
} from '@earendil-works/pi-durable'
import type { Run, ShellTool, StartOptions, Tool } from '../types.ts'
import { type Args, anyObject, neverAborted, shared } from './common.ts'
import { mockModels, type PiAi } from './pi-provider.ts'

// Load the copy of pi-ai that pi-durable pins, not the newer one at the top of node_modules.
const pinned = pathToFileURL(
  findPackageJSON('@earendil-works/pi-ai', import.meta.resolve('@earendil-works/pi-durable')) ?? '',
)
const piAi: PiAi = {
  ...(await import(new URL('dist/models.js', pinned).href)),
  ...(await import(new URL('dist/api/openai-completions.lazy.js', pinned).href)),
}

export const shellTool: ShellTool = { name: 'bash', args: (command) => ({ command }) }

const toTool = ({ name, execute }: Tool) =>
  defineTool({
    name,
    description: name,
    parameters: anyObject,
    execute: async (args, _api, { abortSignal }) => ({
      output: [{ type: 'text', text: await execute(args as Args, abortSignal ?? neverAborted) }],
    }),
  })

const harnessFor = shared(async ({ url, tools, shell }) => {
  const registry = createRegistry()
  registry.install(defineExtension({ name: 'bench', tools: tools.map(toTool) }))
  let env: HarnessOptions['env']
  if (shell) {
    const { NodeExecutionEnv } = await import('@earendil-works/pi-durable/env/node')
    registry.install((await import('@earendil-works/pi-durable/tools')).CodingTools)
    env = () => new NodeExecutionEnv({ cwd: tmpdir() })
  }
  const models = mockModels(url, piAi).models as unknown as HarnessOptions['models']
  return Harness.open(new MemoryStorage(), { models, registry, env }, context)
})

async function open(options: StartOptions): Promise<Conversation> {
  if (options.history) return options.history as Conversation
  const agent = { model: { provider: 'mock', modelId: 'mock' } }
  return (await harnessFor(options)).createConversation({ ownership: { kind: 'ownerless' }, agent }, context)
}

export function start(options: StartOptions): Run {
  const opened = open(options)

  // There are no delta events, only snapshots of the answer (every 100 ms): report what each adds.
  let reported = 0
  function report(content: string | readonly { type: string; text?: string }[] = []) {
    const text = typeof content === 'string' ? content : content.map((part) => part.text ?? '').join('')
    if (text.length <= reported) return
    options.onDelta(text.slice(reported))
    reported = text.length
  }

  async function run() {
    const conversation = await opened
    const watch = await conversation.watch(context)
    watch.start(async (call) => {
      if (call.kind === 'value') report((call.value.docs['pi.live'] as LiveState)?.generation?.message?.content)
    })
    try {
      const submission = await conversation.submit({ type: 'input', content: options.prompt }, context)
      const settled = await submission.wait(context)
      if (settled.status !== 'done' || settled.type !== 'input') throw new Error(JSON.stringify(settled))
      const answer = await conversation.commit((tx) => tx.entry(AssistantEntry, settled.answer), context)
      report(answer?.model?.[0]?.content)
    } finally {
      await conversation.waitForIdle(context)
      await watch.stop()
    }
  }

  return {
    done: run(),
    abort: () => void opened.then((conversation) => conversation.abort(context)),
    history: () => opened,
  }
}
