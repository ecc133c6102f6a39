import { callsIn, type Message, stringAt, type ToolPart } from '../../messages/index.ts'
import { commandLine } from '../shell-words.ts'
import { clean } from '../terminal/index.ts'

const COMMAND_LIMIT = 200

/** The flags that would allow the calls that were denied because nobody could be asked. Empty if there were none. */
export function adviceOnUnasked(messages: Message[]): string {
  const flags = new Set(unasked(messages).map((call) => `  ${commandLine(['--allow', clean(ruleAllowing(call))])}`))
  return flags.size > 0 ? ['Nobody could be asked for approval. Pass --yes, or:', ...flags].join('\n') : ''
}

function unasked(messages: Message[] | undefined): ToolPart[] {
  return callsIn(messages).flatMap((call) =>
    call.status === 'denied' && stringAt(call.details, 'code') === 'nobody-to-ask' ? [call] : unasked(call.transcript),
  )
}

function ruleAllowing({ name, args }: ToolPart): string {
  const command = stringAt(args, 'command')?.trim()
  // In a pattern, a star would allow more than it seems to.
  return command && command.length <= COMMAND_LIMIT && !/[*\p{Control}]/u.test(command) ? `${name}(${command})` : name
}
