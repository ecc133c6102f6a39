import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, beforeAll, expect } from 'vitest'
import { startLlama } from '../../scripts/services.mjs'
import { Agent, defineTool } from '../../src/exports/core.ts'
import { chatCompletions } from '../../src/exports/models.ts'
import { END_TOKEN, tinyModel, tokenOf } from './tiny-model.ts'

export { hasLlama } from '../../scripts/services.mjs'

/** The model knows nothing, so these settings of a request decide what it writes. */
const BABBLE = { tool_choice: 'none' }
const SAY_DONE = { tool_choice: 'none', grammar: 'root ::= "Done"' }
const CALL = { tool_choice: 'required', temperature: 0, logit_bias: { [END_TOKEN]: 100, [tokenOf('@')]: 50 } }
/** The call's string is never closed, since letters are all that the model likes. */
const CALL_FOR_EVER = { ...CALL, tools: [{ type: 'function', function: { name: 'note', parameters: argument({}) } }] }

function argument(limits) {
  const properties = { at: { type: 'string', ...limits } }
  return { type: 'object', properties, required: ['at'], additionalProperties: false }
}

/** Goes by the last word of the prompt. Anything else, such as a result, is answered with "Done". */
function settingsFor({ role, content }) {
  const word = role === 'user' && /\w+$/.exec(content.at(-1).text)?.[0]
  return { babble: BABBLE, look: CALL, note: CALL_FOR_EVER }[word] ?? SAY_DONE
}

/** Starts a server for the tests of a `describe`. Its chat template is these files, joined. */
export function useLlama(templates: string[], context = 32_768) {
  let [folder, server] = ['', undefined]
  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), 'belay-llama-'))
    const [model, template] = [join(folder, 'tiny.gguf'), join(folder, 'template.jinja')]
    writeFileSync(model, tinyModel())
    writeFileSync(template, templates.map((name) => readFileSync(join(import.meta.dirname, name))).join(''))
    server = await startLlama({ model, template, context })
  })
  afterAll(async () => {
    await server?.close()
    rmSync(folder, { recursive: true, force: true })
  })

  const slot = async () => (await (await fetch(`${server.url}/slots`)).json())[0]
  return {
    baseURL: () => `${server.url}/v1`,
    isBusy: async () => (await slot()).is_processing,
    /** Expects the slot to become free well before the reply has filled the context, which would also free it. */
    async expectFreed() {
      await expect.poll(async () => (await slot()).is_processing).toBe(false)
      const { next_token: progress = { n_decoded: 0 } } = await slot()
      expect([progress].flat()[0].n_decoded).toBeLessThan(context / 2)
    },
    /** `onPart` sees what the model streams. */
    agent({ execute = () => 'Blue', onPart = (_part) => {}, ...options } = {}) {
      const own = chatCompletions({ baseURL: `${server.url}/v1`, model: 'tiny' })
      async function doStream(call) {
        const providerOptions = { chatCompletions: settingsFor(call.prompt.at(-1)) }
        const { stream } = await own.doStream({ ...call, providerOptions })
        const transform = (part, controller) => {
          controller.enqueue(part)
          onPart(part)
        }
        return { stream: stream.pipeThrough(new TransformStream({ transform })) }
      }
      const look = defineTool({ name: 'look', description: 'Looks', parameters: argument({ enum: ['sky'] }), execute })
      return new Agent({ model: { ...own, doStream }, tools: [look], maxRetries: 0, ...options })
    },
  }
}
