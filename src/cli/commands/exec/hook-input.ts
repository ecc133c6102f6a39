import { isatty } from 'node:tty'
import { hasProgramsInput } from './environment.ts'

/** An agent writes its hook's input at once. Any other pipe may stay open and silent for ever. */
const SILENCE_MS = 1_000
const MAX_INPUT = 32 * 2 ** 20

/** A turn's label from the JSON that an agent gives its hook on standard input, or `undefined` if there is none. */
export async function labelFromHook(): Promise<string | undefined> {
  if (isatty(0) || hasProgramsInput()) return undefined
  const input = await readObject()
  if (!input) return undefined
  const { prompt, hook_event_name: event } = input
  if (typeof prompt === 'string' && prompt.trim()) return prompt
  return typeof event === 'string' ? `(after ${event})` : ''
}

/** Reads until the input is one JSON object, cannot become one, ends, or falls silent. */
function readObject(): Promise<Record<string, unknown> | undefined> {
  return new Promise((resolve) => {
    let text = ''
    const finish = (): void => {
      clearTimeout(timer)
      process.stdin.destroy()
      resolve(objectIn(text))
    }
    // On a busy machine the timer can come due while input waits, so that is read first.
    const timer = setTimeout(() => {
      const { length } = text
      setImmediate(() => text.length === length && finish())
    }, SILENCE_MS)
    process.stdin.setEncoding('utf8').on('end', finish).on('error', finish)
    process.stdin.on('data', (chunk: string) => {
      text += chunk
      timer.refresh()
      const isWhole = chunk.trimEnd().endsWith('}') && objectIn(text)
      if (isWhole || /^\s*[^\s{]/.test(text) || text.length > MAX_INPUT) finish()
    })
  })
}

function objectIn(text: string): Record<string, unknown> | undefined {
  try {
    return text.trimStart().startsWith('{') ? JSON.parse(text) : undefined
  } catch {
    return undefined
  }
}
