import { setTimeout } from 'node:timers/promises'
import type { LanguageModelV3, LanguageModelV3Prompt, LanguageModelV3StreamPart } from '@ai-sdk/provider'
import { scriptedModel } from '../../testing/index.ts'
import { ALL_SCENARIOS, type Step } from './scenarios.ts'
import { turnsOf } from './transcript.ts'

const LABEL = '[demo model]'
const NO_SUMMARY = 'It takes a real model to summarise, so I have simply forgotten.'
const GREETING = 'I am a few rules, not an AI, but the tools I call are real. Try:'
const WORD_MS = 30

/** A stand-in for a model that needs no key. Rules choose its replies; the calls that it makes are real. */
export function demoModel(): LanguageModelV3 {
  const model = scriptedModel(
    ({ prompt }) => {
      const { think, say, calls } = nextStep(prompt)
      return { reasoning: think, text: `${LABEL} ${say}`.split(/(?<=\S)(?=\s)/), calls, everyMs: WORD_MS }
    },
    { provider: 'belay', modelId: 'demo' },
  )
  return {
    ...model,
    async doStream(request) {
      const { stream } = await model.doStream(request)
      return { stream: stream.pipeThrough(streamArguments(request.abortSignal)) }
    },
  }
}

/** Sends each call's arguments piece by piece before the call, as providers do. */
function streamArguments(signal?: AbortSignal): TransformStream<LanguageModelV3StreamPart, LanguageModelV3StreamPart> {
  return new TransformStream({
    async transform(part, out) {
      if (part.type === 'tool-call') {
        const { toolCallId: id, toolName, input } = part
        out.enqueue({ type: 'tool-input-start', id, toolName })
        for (const [delta] of input.matchAll(/.{1,6}/gsu)) {
          await setTimeout(WORD_MS, undefined, { signal })
          out.enqueue({ type: 'tool-input-delta', id, delta })
        }
        out.enqueue({ type: 'tool-input-end', id })
      }
      out.enqueue(part)
    },
  })
}

export function introduction(): string {
  const width = Math.max(...ALL_SCENARIOS.map(({ example }) => example.length))
  const rows = ALL_SCENARIOS.map(({ example, about }) => `  ${example.padEnd(width)}   ${about}`)
  return [`${LABEL} ${GREETING}`, ...rows].join('\n')
}

/** A reply is Markdown, where columns made of spaces fall apart. */
function menu(): string {
  return [GREETING, ...ALL_SCENARIOS.map(({ example, about }) => `- ${example} (${about})`)].join('\n')
}

/** Plays the turn's scenario from its start, against the results so far. */
function nextStep(request: LanguageModelV3Prompt): Step {
  const earlier = turnsOf(request)
  const { prompt = '', batches = [] } = earlier.pop() ?? {}
  if (prompt.endsWith('</conversation>')) return { say: NO_SUMMARY, calls: [] }
  const script = ALL_SCENARIOS.find(({ match }) => match.test(prompt))?.play(earlier) ?? menu()
  if (typeof script === 'string') return { say: script, calls: [] }

  let next = script.next()
  for (const results of batches) if (!next.done) next = script.next(results)
  return next.done ? { say: next.value, calls: [] } : next.value
}
