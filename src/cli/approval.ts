import type { Agent } from '../agent/index.ts'
import { style, type Terminal, visible } from './terminal/index.ts'

const ANSWERS = ['yes', 'no', 'always'] as const

/** Makes each shell command wait for a yes. Without a terminal there is nobody to ask, so it is denied. */
export function withShellApproval(agent: Agent, terminal: Terminal | undefined): Agent {
  const ownHook = agent.options.beforeToolCall
  let always = false

  return agent.with({
    async beforeToolCall(request, signal) {
      const verdict = await ownHook?.(request, signal)
      if (verdict || always || request.call.name !== 'shell') return verdict
      if (!terminal) return { deny: 'There is no terminal to approve shell commands. Pass --yes to allow them.' }

      const { args } = request.call
      const command = args instanceof Object && 'command' in args ? String(args.command) : JSON.stringify(args)
      const subject = `${style('yellow', '$')} ${visible(command).replaceAll('\n', '\n  ')}`
      const answer = await terminal.ask(subject, 'Run this command?', ANSWERS, signal)
      always = answer === 'always'
      return answer === 'yes' || always ? undefined : { deny: 'The user did not approve this command.' }
    },
  })
}
