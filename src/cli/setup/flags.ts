import { type Command, Option } from 'commander'

export interface AgentFlags {
  cwd?: string
  model?: string
  baseUrl?: string
  agent?: string
  yes?: boolean
}

export function addAgentFlags(command: Command): Command {
  const models = 'anthropic/ID, openai/ID, google/ID, openai-compatible/ID, or demo (rule-based, needs no key)'
  return command
    .addOption(new Option('-m, --model <provider/id>', models).env('BELAY_MODEL'))
    .option('--base-url <url>', "the provider's address; openai-compatible needs it")
    .option('-C, --cwd <folder>', 'the folder to work in (default: this one)')
    .option('--agent <module>', 'a module whose default export is your own Agent')
    .option('-y, --yes', 'run shell commands without asking')
}
