// The options of undo, redo, log and trash. The command line and the chat read the same ones.
import { type Command, Option } from 'commander'
import type { RevertOptions } from '../../messages/index.ts'
import { collect } from '../setup/collect.ts'

export type Direction = 'undo' | 'redo'

export interface UndoFlags extends Pick<RevertOptions, 'only' | 'keep' | 'outside' | 'git' | 'effects' | 'strict'> {
  to?: string
  expect?: string
  onConflict?: RevertOptions['onConflict']
  dryRun?: boolean
  abandon?: boolean
  retry?: boolean
  skip?: boolean
}

export interface RestoreFlags {
  id?: string
  to?: string
}

export function addUndoFlags(command: Command, direction: Direction): Command {
  if (direction === 'undo') {
    command
      .argument('[path...]', 'take back these files or folders alone, and leave the conversation')
      .option('--to <turn>', 'take back this turn and all later ones: a number from the log, or a message id')
      .addOption(new Option('--only <part>', 'take back this alone').choices(['files', 'conversation']))
      .option('--keep <path>', 'leave this file or folder as it is; repeatable', collect)
      .option('--outside', 'also take back recorded changes outside the folder')
      .option('--no-git', "leave git's state as it is")
  }
  const others = ['to', 'only', 'keep', 'outside', 'git', 'effects', 'dryRun', 'onConflict', 'strict', 'expect']
  return command
    .option('--no-effects', `leave what calls did beyond files, and run no tool's ${direction}`)
    .option('--dry-run', 'list what would happen to each file, and change nothing')
    .addOption(
      new Option('--on-conflict <choice>', 'for files with later changes in the way').choices(['skip', 'overwrite']),
    )
    .option('--strict', `change nothing unless the ${direction} would be complete`)
    .addOption(new Option('--expect <token>', 'do just what a dry run showed, or nothing').conflicts('dryRun'))
    .addOption(
      new Option('--retry', `try the call again at which an unfinished ${direction} stopped`).conflicts([
        ...others,
        'skip',
        'abandon',
      ]),
    )
    .addOption(
      new Option('--skip', 'leave that call as it is, and go on with the rest').conflicts([...others, 'abandon']),
    )
    .addOption(
      new Option('--abandon', `give up on an unfinished ${direction}, and list where each file stands`).conflicts(
        others,
      ),
    )
}

export function addRestoreFlags(command: Command): Command {
  return command
    .argument('[path]', 'a file, or a folder for all under it')
    .option('--id <id>', 'this item of the list, in place of a path')
    .option('--to <path>', 'put it here instead')
}
