import {
  applyEvent,
  applyStreamedCalls,
  type CommandInfo,
  callsIn,
  EARLY_ENDINGS,
  type EventOf,
  isOpen,
  type Message,
  messageOf,
  NO_CHANGES,
  partsOf,
  type RunEvent,
  reportStop,
  type StopMode,
  type StreamedCall,
  summaryOf,
  type ToolPart,
  textOf,
  usageLine,
  WAITS_FOR_CLIENT,
} from '../../messages/index.ts'
import { clean, type Output, type Style, style } from '../terminal/index.ts'
import { endedCallLines, lostLinkOf, openCallLines, streamedCallLines } from './calls.ts'
import { backgroundLines, commandsStartedIn } from './commands.ts'
import { changesLine, uncoveredLines } from './diff.ts'
import { printPrompt } from './prompts.ts'
import { sourceLines } from './sources.ts'
import { stopLines } from './stop.ts'
import { adviceOnUnasked } from './unasked.ts'
import { oneLine } from './words.ts'

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏'
const UNCOVERED_LISTED = 10

export type TurnEvent = RunEvent | EventOf<'session.diff'>

/**
 * Shows one turn. It needs nothing but the events, so it can show a run from anywhere. The chat outlives a turn, and
 * passes `commands` to have the session's background commands named at the end.
 */
export function renderTurn(
  output: Output,
  keys: 'with-keys' | 'no-keys',
  commands?: () => Promise<readonly CommandInfo[]> | undefined,
): (event: TurnEvent) => void {
  const began = Date.now()
  let messages: Message[] = []
  let streamed: readonly StreamedCall[] = []
  let changes = NO_CHANGES
  let stopping: StopMode | undefined
  let compacting = false
  /** The run has no prompt: it is a compaction that the user asked for. */
  let onlyCompacts = false
  /** The text part that is being written, if the last thing shown was prose. */
  let prosePart: string | undefined
  /** The names of the calls that wait for approval, by request. */
  const questions = new Map<string, string>()

  const calls = (): ToolPart[] => callsIn(messages.slice(-1))

  function endProse(): void {
    if (!prosePart) return
    output.endProse()
    output.gap()
    prosePart = undefined
  }

  function note(colour: Style, text: string): void {
    endProse()
    output.print(style(colour, clean(text)))
  }

  function write({ partId, text }: EventOf<'text-delta'>): void {
    if (partId !== prosePart) {
      if (!text.trim()) return
      endProse()
      output.gap()
    }
    prosePart = partId
    output.prose(text)
  }

  function activity(thinking: boolean): string {
    if (stopping) return 'Stopping'
    if (questions.size > 0) return 'Waiting for approval'
    if (compacting) return 'Compacting'
    return thinking ? 'Thinking' : 'Working'
  }

  function showMessage(message: Message): void {
    endProse()
    if (message.steered) printPrompt(output, textOf(message))
    for (const { summary } of partsOf(message, 'compaction')) {
      compacting = false
      output.printClipped([
        `${style('green', '✓')} Compacted. The model now reads a summary of the older messages:`,
        style('dim', `  ${oneLine(summary)}`),
      ])
    }
  }

  function liveLines(asking: boolean): string[] {
    const elapsed = Date.now() - began
    const spinner = SPINNER.charAt(Math.floor(elapsed / 100) % SPINNER.length)
    const open = calls().filter((call) => (asking ? call.status === 'running' : isOpen(call)))
    const part = messages.at(-1)?.parts.at(-1)
    const thinking = part?.type === 'reasoning'
    const hint = stopping === 'force' ? 'Ctrl+C exits' : stopping ? 'Esc again forces' : 'Esc stops · Ctrl+C forces'
    const status = `${spinner} ${activity(thinking)} ${Math.floor(elapsed / 1000)}s${keys === 'with-keys' ? ` · ${hint}` : ''}`
    return [
      ...(prosePart && open.length + streamed.length > 0 ? [''] : []),
      ...open.flatMap((call) => openCallLines(call, spinner)),
      ...(asking ? [] : streamed.flatMap((call) => streamedCallLines(call, spinner))),
      ...(thinking ? [style('dim', oneLine(part.text.slice(-70)))] : []),
      '',
      ...(asking ? [] : [style('dim', status)]),
      ...(asking && questions.size > 1 ? [style('dim', `${questions.size} calls wait for approval.`)] : []),
    ]
  }

  function finish(event: EventOf<'finish'>): void {
    output.live(undefined)
    endProse()
    if (event.status === 'failed') note('red', `✗ ${event.error?.message ?? 'The run failed.'}`)
    if (event.status === 'max-steps') note('yellow', '■ The turn reached its limit of steps.')
    if (event.status === 'waiting') note('yellow', `■ ${WAITS_FOR_CLIENT}`)
    output.gap()
    if (event.status === 'stopped' || event.status === 'aborted') {
      if (onlyCompacts && messages.length === 0) note('yellow', '■ Stopped. The conversation is as it was.')
      else if (!onlyCompacts) output.printClipped(stopLines(reportStop(messages, event)))
    }
    if (changes.files > 0) output.print(changesLine(changes))
    if (event.uncovered?.length) output.print(uncoveredLines(event.uncovered, UNCOVERED_LISTED).join('\n'))
    if (onlyCompacts && event.status === 'completed' && messages.length === 0)
      note('dim', 'There is nothing to compact.')
    else if (keys === 'with-keys') note('dim', usageLine(event.usage))
    output.gap()
    const advice = adviceOnUnasked(messages)
    if (advice) note('yellow', advice)
    output.gap()
    showCommands(event).catch((error: unknown) =>
      note('red', `✗ Cannot list the background commands. ${messageOf(error)}`),
    )
  }

  /** After a stop, or a turn that started one. This comes last, so that the account of a stop never waits for the list. */
  async function showCommands({ status, cause }: EventOf<'finish'>): Promise<void> {
    const started = commandsStartedIn(messages)
    const wasStopped = status === 'stopped' || status === 'aborted'
    // A shutdown ends them all, and closes the store.
    if (cause?.source === 'shutdown' || (!wasStopped && started.length === 0)) return
    const lines = backgroundLines((await commands?.()) ?? [], wasStopped ? started : [])
    if (lines.length === 0) return
    output.printClipped(lines)
    output.gap()
  }

  function showSources(messageId: string): void {
    const reply = messages.findLast(({ id }) => id === messageId)
    const lines = reply ? sourceLines(reply) : []
    if (lines.length === 0) return
    endProse()
    output.print(lines.join('\n'))
    output.gap()
  }

  return (event) => {
    if (event.type === 'session.diff') {
      changes = event.total ?? summaryOf(event.files)
      return
    }
    messages = applyEvent(messages, event)
    streamed = applyStreamedCalls(streamed, event)
    switch (event.type) {
      case 'run-start':
        onlyCompacts = !event.message
        return output.live(liveLines)
      case 'compacting':
        compacting = true
        return
      case 'message':
        return showMessage(event.message)
      case 'step-start':
        compacting = false
        return
      case 'text-delta':
        return write(event)
      case 'tool-end': {
        const call = calls().find(({ id }) => id === event.partId)
        endProse()
        if (call) output.printClipped(endedCallLines(call))
        const lostLink = call && lostLinkOf(call)
        if (lostLink) note('yellow', `! ${lostLink}`)
        return
      }
      case 'retry': {
        const discarded = prosePart && event.discarded.includes(prosePart) ? ' The reply above is discarded.' : ''
        return note('yellow', `↻ Trying again in ${(event.delayMs / 1000).toFixed(1)}s.${discarded} ${event.message}`)
      }
      case 'step-finish': {
        showSources(event.messageId)
        const earlyEnding = EARLY_ENDINGS[event.part.reason]
        if (earlyEnding) note('yellow', earlyEnding)
        return
      }
      case 'permission-asked':
        return void questions.set(event.requestId, event.name)
      case 'permission-replied': {
        const name = questions.get(event.requestId)
        questions.delete(event.requestId)
        if (event.reply !== 'always') return
        return note(
          'dim',
          `Allowed from now on: ${name === 'shell' ? 'this exact command' : `${name} calls like this one`}.`,
        )
      }
      case 'breaker-open':
        return note('yellow', `! ${event.denials} denials in a row: automatic approval is off until a mode is set.`)
      case 'snapshot-failed':
        return note('yellow', `! Undo will not cover all of this turn. ${event.message}`)
      case 'notice':
        return note('yellow', `! ${event.message}`)
      case 'stopping':
        stopping = event.mode
        return
      case 'finish':
        return finish(event)
    }
  }
}
