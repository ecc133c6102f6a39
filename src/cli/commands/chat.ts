import { createInterface } from 'node:readline'
import { Chat } from '../chat.ts'
import { EXIT, exitCodeOf } from '../exit.ts'
import { renderTurn } from '../render/turn.ts'
import { type AgentFlags, type Setup, setUp } from '../setup/index.ts'
import { clean, isInteractive, PlainOutput, style, Terminal } from '../terminal/index.ts'

/** `belay`: the chat. */
export async function chat(flags: AgentFlags): Promise<number> {
  if (!isInteractive()) return chatInPipe(await setUp(flags, undefined))

  const terminal = new Terminal()
  const setup = await setUp(flags, terminal)
  const { screen } = terminal
  screen.print(`${style('bold', 'Belay')} · ${clean(setup.modelId)} · ${clean(setup.worktree)}`)
  screen.print(style('dim', 'Esc stops a turn, Ctrl+C forces it. /help lists the keys.'))
  if (flags.model === 'demo') {
    screen.gap()
    screen.print((await import('../demo/model.ts')).introduction())
  }
  screen.gap()
  await new Chat(terminal.listen(), setup).run()
  return setup.shutdown.exitCode ?? EXIT.done
}

/** Without a terminal, each line of input is a prompt. The first turn that fails ends the chat. */
async function chatInPipe({ conversation, shutdown }: Setup): Promise<number> {
  const output = new PlainOutput()
  for await (const line of createInterface({ input: process.stdin, signal: shutdown.signal })) {
    if (!line.trim()) continue
    const status = await conversation.turn(line, renderTurn(output, 'no-keys'))
    const code = shutdown.exitCode ?? exitCodeOf(status)
    if (code !== EXIT.done) return code
  }
  return shutdown.exitCode ?? EXIT.done
}
