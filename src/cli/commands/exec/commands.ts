import { type Command, Option } from 'commander'
import { UsageError } from '../../exit.ts'
import { collect } from '../../setup/collect.ts'

const ADVICE = 'Put -- before the command, as in: belay exec -- codex --help'

/** Adds `exec` and `mark`. `line` is the whole command line. The one that runs gives its exit code to `end`. */
export function addExecCommands(program: Command, line: readonly string[], end: (code: number) => void): void {
  program
    .command('exec')
    .description('run any program, such as another agent, under stop and undo')
    .usage('[options] -- <command...>')
    .argument('<command...>', 'the program and its arguments')
    .addOption(
      new Option('--recording <how>', 'how changes are found; auto by default').choices(['auto', 'log', 'compare']),
    )
    .option('--leave-out <path>', "more of the program's own state, never to be taken back; repeatable", collect)
    .showHelpAfterError(ADVICE)
    .action(async (words: string[], _, command: Command) => {
      // Without `--`, a flag that was meant for the program may have been taken for Belay's.
      if (line.slice(-words.length).some((word, at) => word !== words[at])) throw new UsageError(ADVICE)
      end(await (await import('./exec.ts')).exec(words, command.optsWithGlobals()))
    })

  program
    .command('mark')
    .description('begin a new turn of the program that belay exec runs')
    .argument('[label...]', "what belay log shows for the turn; in an agent's hook, the prompt by default")
    .action(async (words: string[], _, command: Command) => {
      end(await (await import('./mark.ts')).mark(words.join(' '), command.optsWithGlobals()))
    })
}
