import { Command, CommanderError, Option } from 'commander'
import { messageOf, STOP_MODES, VERSION } from '../messages/index.ts'
import { addClusterFlags, addWorkerFlags } from './commands/cluster/flags.ts'
import { addConfigCommands, applyConfiguration } from './commands/config/commands.ts'
import { addExecCommands } from './commands/exec/commands.ts'
import { addHistoryCommands, JSON_ERRORS } from './commands/history/commands.ts'
import { addServeFlags } from './commands/serve/flags.ts'
import { EXIT, exit, UsageError } from './exit.ts'
import { errorJson, printJson } from './render/print.ts'
import { type AgentFlags, addAgentFlags } from './setup/flags.ts'
import { leaveDeletedFolder } from './setup/folders.ts'
import { addSandboxFlags } from './setup/sandbox.ts'
import { addWorkspaceFlag } from './setup/workspace.ts'
import { clean } from './terminal/clean.ts'
import { printWarningsPlainly } from './warnings.ts'

/** Runs a command line, then ends the process. */
export async function main(args: string[]): Promise<never> {
  printWarningsPlainly()
  let code: number = EXIT.done
  let printsJson = false
  const program = new Command('belay')
    .description('A coding agent that you can stop at any instant. With no command, opens the chat.')
    .version(VERSION)
    .configureHelp({ showGlobalOptions: true })
    .exitOverride()
    // It holds a password, which no process of any tool should inherit.
    .hook('preAction', () => void delete process.env.BELAY_DATABASE_URL)
    .hook('preAction', (root) => {
      for (const [flag, value] of Object.entries(leaveDeletedFolder(root.opts()))) root.setOptionValue(flag, value)
    })
    // The flag is looked for here, since a wrong command line is refused before its flags are known.
    .hook('preSubcommand', (_, command) => {
      printsJson = JSON_ERRORS.includes(command.name()) && args.includes('--json')
    })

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
    .command('commands')
    .description("list a session's background commands, or print one's output")
    .argument('[id]', 'a command from the list')
    .addOption(new Option('--follow', 'go on printing until it ends').conflicts('stop'))
    .option('--stop', 'end it')
    .option('--json', 'print one command a line')
    .action(async (id: string | undefined, _, command: Command) => {
      code = await (await import('./commands/background.ts')).commands(id, command.optsWithGlobals())
    })

  addHistoryCommands(program, (ended) => {
    code = ended
  })

  addExecCommands(program, args, (ended) => {
    code = ended
  })

  addConfigCommands(program, (ended) => {
    code = ended
  })

  program
    .command('gc')
    .description('free the snapshots that no session needs')
    .action(async (_, command: Command) => {
      code = await (await import('./commands/gc.ts')).gc(command.optsWithGlobals())
    })

  const withDatabase = (name: string, description: string): Command =>
    program
      .command(name)
      .description(description)
      .option('--sqlite <file>', "the database, if it is not the data folder's")

  withDatabase('backup <folder>', 'copy all sessions and snapshots into a new folder, while Belay runs').action(
    async (folder: string, _, command: Command) => {
      code = await (await import('./commands/backup.ts')).backup(folder, command.optsWithGlobals())
    },
  )

  withDatabase(
    'restore <folder>',
    "replace all sessions and snapshots by a backup's, and set the old ones aside",
  ).action(async (folder: string, _, command: Command) => {
    code = await (await import('./commands/backup.ts')).restore(folder, command.optsWithGlobals())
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
      code = await (await import('./commands/acp.ts')).acp(command.optsWithGlobals(), VERSION)
    })

  addWorkerFlags(program.command('worker'))
    .description('run the turns that belay serve --temporal hands over')
    .action(async (_, command: Command) => {
      code = await (await import('./commands/cluster/worker.ts')).worker(command.optsWithGlobals())
    })

  program
    .command('workspace')
    .description('be the far end of a remote workspace, on standard input and output')
    .requiredOption('--root <folder>', 'the folder that sessions may work in')
    .action(async (_, command: Command) => {
      code = await (await import('./commands/workspace.ts')).workspace(command.optsWithGlobals())
    })

  program
    .command('demo')
    .description('tour stops and undo in a scratch project; needs no key')
    .action(async () => {
      code = await (await import('./commands/demo.ts')).demo()
    })

  applyConfiguration(addWorkspaceFlag(addSandboxFlags(addAgentFlags(program))))
    .helpCommand(true)
    .allowExcessArguments()
    .action(async (flags: AgentFlags, { args: [word] }: Command) => {
      if (word) throw new UsageError(`There is no command "${word}". Use belay run "PROMPT", or see belay --help.`)
      code = await (await import('./commands/chat.ts')).chat(flags)
    })

  await program.parseAsync(args, { from: 'user' }).catch((error: unknown) => {
    code = report(error, printsJson)
  })
  return exit(code)
}

function report(error: unknown, asJson: boolean): number {
  // Commander has already printed its own message.
  if (error instanceof CommanderError) {
    if (error.exitCode === 0) return EXIT.done
    if (asJson) printJson(errorJson(new UsageError(error.message.replace(/^error: /, ''))))
    return EXIT.usage
  }
  if (asJson) printJson(errorJson(error))
  else process.stderr.write(`belay: ${clean(messageOf(error))}\n`)
  return error instanceof UsageError ? EXIT.usage : EXIT.failed
}
