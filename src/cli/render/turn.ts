import {
  applyEvent,
  type EventOf,
  isOpen,
  type Message,
  partsOf,
  type RunEvent,
  type StopMode,
  type ToolPart,
} from '../../messages/index.ts'
import { clean, type Output, style } from '../terminal/index.ts'
import { stopAccount } from './account.ts'
import { endedCallLines, oneLine, openCallLines } from './calls.ts'

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏'

/** Shows one turn. It knows nothing but the events, so it can show a run from anywhere. */
export function renderTurn(output: Output, keys: 'with-keys' | 'no-keys'): (event: RunEvent) => void {
  const began = Date.now()
  let messages: Message[] = []
  let stopping: StopMode | undefined
  /** The text part that is being written, if the last thing shown was prose. */
  let prosePart: string | undefined

  const calls = (): ToolPart[] => messages.slice(-1).flatMap((message) => partsOf(message, 'tool'))

  function endProse(): void {
    if (prosePart) output.gap()
    prosePart = undefined
  }

  function note(colour: 'yellow' | 'red', text: string): void {
    endProse()
    output.print(style(colour, clean(text)))
  }

  function write({ partId, text }: EventOf<'text-delta'>): void {
    if (partId !== prosePart) {
      if (!text.trim()) return
      output.gap()
    }
    prosePart = partId
    output.prose(clean(text))
  }

  function liveLines(asking: boolean): string[] {
    const elapsed = Date.now() - began
    const spinner = SPINNER.charAt(Math.floor(elapsed / 100) % SPINNER.length)
    const open = calls().filter((call) => (asking ? call.status === 'running' : isOpen(call)))
    const part = messages.at(-1)?.parts.at(-1)
    const thinking = part?.type === 'reasoning'
    const doing = stopping ? 'Stopping' : thinking ? 'Thinking' : 'Working'
    const hint = stopping === 'force' ? 'Ctrl+C exits' : stopping ? 'Esc again forces' : 'Esc stops · Ctrl+C forces'
    const status = `${spinner} ${doing} ${Math.floor(elapsed / 1000)}s${keys === 'with-keys' ? ` · ${hint}` : ''}`
    return [
      ...(prosePart && open.length > 0 ? [''] : []),
      ...open.flatMap((call) => openCallLines(call, spinner)),
      ...(thinking ? [style('dim', oneLine(part.text.slice(-70)))] : []),
      '',
      ...(asking ? [] : [style('dim', status)]),
    ]
  }

  function finish(event: EventOf<'finish'>): void {
    output.live(undefined)
    if (event.status === 'failed') note('red', `✗ ${event.error?.message ?? 'The run failed.'}`)
    if (event.status === 'max-steps') note('yellow', '■ The turn reached its limit of steps.')
    output.gap()
    if (event.status !== 'stopped' && event.status !== 'aborted') return
    output.printClipped(stopAccount(messages, event))
    output.gap()
  }

  output.live(liveLines)
  return (event) => {
    messages = applyEvent(messages, event)
    switch (event.type) {
      case 'text-delta':
        return write(event)
      case 'tool-end': {
        const call = calls().find(({ id }) => id === event.partId)
        endProse()
        return call && output.printClipped(endedCallLines(call, event.status))
      }
      case 'retry': {
        const discarded = prosePart && event.discarded.includes(prosePart) ? ' The reply above is discarded.' : ''
        return note('yellow', `↻ Trying again in ${(event.delayMs / 1000).toFixed(1)}s.${discarded} ${event.message}`)
      }
      case 'step-finish':
        if (event.part.reason === 'length') note('yellow', "The reply ended at the model's limit of output.")
        if (event.part.reason === 'content-filter') note('yellow', "The provider's content filter ended the reply.")
        return
      case 'stopping':
        stopping = event.mode
        return
      case 'finish':
        return finish(event)
    }
  }
}
