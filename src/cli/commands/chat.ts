import { createInterface } from 'node:readline'
import { Chat } from '../chat/chat.ts'
import { runTurn } from '../conversation/run-turn.ts'
import { EXIT, exitCodeOf } from '../exit.ts'
import { renderTurn } from '../render/turn.ts'
import { type AgentFlags, type Setup, withSetup } from '../setup/index.ts'
import { placeName } from '../setup/places.ts'
import { farWorkspace } from '../setup/workspace.ts'
import { clean, isInteractive, PlainOutput, style, Terminal } from '../terminal/index.ts'
import { warnOfLeftovers } from './leftovers.ts'

/** `belay`: the chat. */
export function chat(flags: AgentFlags): Promise<number> {
  if (!isInteractive()) return withSetup(flags, undefined, chatInPipe)

  const terminal = new Terminal()
  const work = async (setup: Setup): Promise<number> => {
    const { screen } = terminal
    const { mode } = await setup.conversation.current.permissions()
    screen.print(
      [style('bold', 'Belay'), clean(setup.model.id), mode, clean(placeName(setup.worktree, farWorkspace()))].join(
        ' · ',
      ),
    )
    screen.print(style('dim', 'Esc stops a turn, Ctrl+C forces it. /help lists the keys.'))
    if (flags.model === 'demo' && !setup.conversation.session) {
      screen.gap()
      screen.print((await import('../demo/model.ts')).introduction())
    }
    screen.gap()
    await new Chat(terminal, setup).run()
    return EXIT.done
  }
  return withSetup(flags, terminal, work, { canAnswer: true })
}

/** Without a terminal, each line of input is a prompt. The first turn that fails ends the chat. */
async function chatInPipe({ conversation, shutdown }: Setup): Promise<number> {
  const output = new PlainOutput()
  await warnOfLeftovers(conversation)
  for await (const line of createInterface({ input: process.stdin, signal: shutdown.signal })) {
    if (!line.trim()) continue
    const status = await runTurn(conversation, line, renderTurn(output, 'no-keys'))
    const code = shutdown.exitCode ?? exitCodeOf(status)
    if (code !== EXIT.done) return code
  }
  return EXIT.done
}
