import { createRequire } from 'node:module'
import { Command, CommanderError, Option } from 'commander'
import { messageOf, STOP_MODES } from '../messages/index.ts'
import { addClusterFlags, addWorkerFlags } from './commands/cluster/flags.ts'
import { addServeFlags } from './commands/serve/flags.ts'
import { EXIT, exit, UsageError } from './exit.ts'
import { type AgentFlags, addAgentFlags } from './setup/flags.ts'
import { clean } from './terminal/clean.ts'

const { version } = createRequire(import.meta.url)('../../package.json') as { version: string }

/** Runs a command line, then ends the process. */
export async function main(args: string[]): Promise<never> {
  let code: number = EXIT.done
  const program = new Command('belay')
    .description('A coding agent that you can stop at any instant. With no command, opens the chat.')
    .version(version)
    .configureHelp({ showGlobalOptions: true })
    .exitOverride()
    // It holds a password, which no process of any tool should inherit.
    .hook('preAction', () => void delete process.env.BELAY_DATABASE_URL)

  // Each command is loaded when it is chosen, so that none pays for the others.
  program
    .command('run')
    .description('run one turn and exit')
    .argument('<prompt...>', 'what to do; - reads it from standard input')
    .option('--json', 'print one event a line')
    .action(async (words: string[], _, command: Command) => {
      code = await (await import('./commands/run.ts')).run(words.join(' '), command.optsWithGlobals())
    })

  program
    .command('sessions')
    .description("list the folder's sessions, the latest first")
    .option('--all', 'of every folder')
    .option('--json', 'print one session a line')
    .action(async (_, command: Command) => {
      code = await (await import('./commands/sessions.ts')).sessions(command.optsWithGlobals())
    })

  program
    .command('stop')
    .description('stop a turn, in whichever process it runs')
    .addOption(new Option('--mode <mode>', 'how to stop').choices(STOP_MODES).default('auto'))
    .action(async (_, command: Command) => {
      code = await (await import('./commands/stop.ts')).stop(command.optsWithGlobals())
    })

  program
    .command('diff')
    .description('show what the last turn changed')
    .option('--all', 'what the whole session changed')
    .action(async (_, command: Command) => {
      code = await (await import('./commands/diff.ts')).diff(command.optsWithGlobals())
    })

  for (const [name, description] of [
    ['undo', 'take back the last turn; again, the one before'],
    ['redo', 'bring back all that is undone'],
  ] as const) {
    program
      .command(name)
      .description(description)
      .option('--dry-run', 'list what would happen to each file, and change nothing')
      .addOption(
        new Option('--on-conflict <choice>', 'for files with later changes in the way').choices(['skip', 'overwrite']),
      )
      .action(async (_, command: Command) => {
        code = await (await import('./commands/undo.ts')).undo(name, command.optsWithGlobals())
      })
  }

  program
    .command('gc')
    .description('free the snapshots that no session needs')
    .action(async (_, command: Command) => {
      code = await (await import('./commands/gc.ts')).gc(command.optsWithGlobals())
    })

  addClusterFlags(addServeFlags(program.command('serve')))
    .description('serve the HTTP API and the web chat')
    .action(async (_, command: Command) => {
      code = await (await import('./commands/serve/serve.ts')).serve(command.optsWithGlobals())
    })

  program
    .command('acp')
    .description('serve an editor by the Agent Client Protocol, on standard input and output')
    .action(async (_, command: Command) => {
      code = await (await import('./commands/acp.ts')).acp(command.optsWithGlobals(), version)
    })

  addWorkerFlags(program.command('worker'))
    .description('run the turns that belay serve --temporal hands over')
    .action(async (_, command: Command) => {
      code = await (await import('./commands/cluster/worker.ts')).worker(command.optsWithGlobals())
    })

  program
    .command('demo')
    .description('tour stops and undo in a scratch project; needs no key')
    .action(async () => {
      code = await (await import('./commands/demo.ts')).demo()
    })

  addAgentFlags(program)
    .helpCommand(true)
    .allowExcessArguments()
    .action(async (flags: AgentFlags, { args: [word] }: Command) => {
      if (word) throw new UsageError(`There is no command "${word}". Use belay run "PROMPT", or see belay --help.`)
      code = await (await import('./commands/chat.ts')).chat(flags)
    })

  await program.parseAsync(args, { from: 'user' }).catch((error: unknown) => {
    code = report(error)
  })
  return exit(code)
}

function report(error: unknown): number {
  // Commander has already printed its own message.
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.done : EXIT.usage
  process.stderr.write(`belay: ${clean(messageOf(error))}\n`)
  return error instanceof UsageError ? EXIT.usage : EXIT.failed
}
