import type { Command } from 'commander'
import { addRestoreFlags, addUndoFlags } from '../../history/flags.ts'

/** With `--json`, these commands print their errors as JSON too. */
export const JSON_ERRORS: readonly string[] = ['log', 'undo', 'redo', 'trash']

/** Adds `diff`, `log`, `undo`, `redo` and `trash`. The one that runs gives its exit code to `end`. */
export function addHistoryCommands(program: Command, end: (code: number) => void): void {
  program
    .command('diff')
    .description('show what the last turn changed')
    .argument('[paths...]', 'only these files or folders')
    .option('--all', 'what the whole session changed')
    .action(async (paths: string[], _, command: Command) =>
      end(await (await import('./diff.ts')).diff(paths, command.optsWithGlobals())),
    )

  program
    .command('log')
    .description('list the turns, numbered, with what each changed')
    .option('--all', 'list every file of a turn that changed many')
    .option('--json', 'print one turn a line')
    .action(async (_, command: Command) => end(await (await import('./log.ts')).log(command.optsWithGlobals())))

  for (const [name, description] of [
    ['undo', 'take back the last turn; again, the one before'],
    ['redo', 'bring back all that is undone'],
  ] as const) {
    const command = addUndoFlags(program.command(name), name)
    command
      .description(description)
      .option('--json', 'print the report, or the error, as JSON')
      .action(async () => {
        end(await (await import('./undo.ts')).undo(name, { ...command.optsWithGlobals(), paths: command.args }))
      })
  }

  const trash = program
    .command('trash')
    .description('list what undo and redo have replaced or deleted')
    .option('--json', 'print one item a line')
    .action(async (_, command: Command) => end(await (await import('./trash.ts')).listTrash(command.optsWithGlobals())))
  addRestoreFlags(trash.command('restore'))
    .description('bring back the latest version that an undo or a redo replaced')
    .action(async (path: string | undefined, _, command: Command) => {
      end(await (await import('./trash.ts')).restoreFromTrash(path, command.optsWithGlobals()))
    })
  trash
    .command('purge')
    .description("empty the trash of the folder's sessions, for good")
    .action(async (_, command: Command) =>
      end(await (await import('./trash.ts')).purgeTrash(command.optsWithGlobals())),
    )
}
