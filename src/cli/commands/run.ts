import { text } from 'node:stream/consumers'
import { applyEvent, type Message, visible } from '../../messages/index.ts'
import { runTurn } from '../conversation/run-turn.ts'
import { exitCodeOf, UsageError } from '../exit.ts'
import { renderTurn, type TurnEvent } from '../render/turn.ts'
import { adviceOnUnasked } from '../render/unasked.ts'
import { type AgentFlags, withSetup } from '../setup/index.ts'
import { hasScreen, isInteractive, PlainOutput, Screen, Terminal } from '../terminal/index.ts'
import { warnOfLeftovers } from './leftovers.ts'

/** `belay run`: one turn. */
export async function run(argument: string, flags: AgentFlags & { json?: boolean }): Promise<number> {
  const piped = argument === '-'
  const prompt = piped ? await text(process.stdin) : argument
  if (!prompt.trim()) throw new UsageError('The prompt is empty. Say what to do: belay run "fix the failing test"')

  const terminal = isInteractive() && !flags.json && !piped ? new Terminal() : undefined
  return withSetup(flags, terminal, async ({ conversation, shutdown }) => {
    await warnOfLeftovers(conversation)
    if (shutdown.exitCode !== undefined) return shutdown.exitCode
    terminal
      ?.listen()
      .on('escape', () => conversation.stop('auto'))
      .on('interrupt', () => shutdown.begin('SIGINT'))
    return exitCodeOf(await runTurn(conversation, prompt, flags.json ? jsonLines() : render(terminal)))
  })
}

function render(terminal: Terminal | undefined): (event: TurnEvent) => void {
  if (terminal) return renderTurn(terminal.screen, 'with-keys')
  return renderTurn(hasScreen() ? new Screen() : new PlainOutput(), 'no-keys')
}

function jsonLines(): (event: TurnEvent, sessionId: string) => void {
  let messages: Message[] = []
  return (event, sessionId) => {
    // JSON leaves some control characters unescaped.
    process.stdout.write(`${visible(JSON.stringify({ ...event, sessionId }))}\n`)
    messages = applyEvent(messages, event)
    const advice = event.type === 'finish' && adviceOnUnasked(messages)
    if (advice) process.stderr.write(`${advice}\n`)
  }
}
