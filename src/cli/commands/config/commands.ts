import { type Command, Option } from 'commander'
import { nameOf } from '../../setup/workspace.ts'

/** Adds `config` and `trust`. The one that runs gives its exit code to `end`. */
export function addConfigCommands(program: Command, end: (code: number) => void): void {
  program
    .command('config')
    .description('print the settings in force, and where each comes from')
    .action(async (_, command: Command) => end(await (await import('./show.ts')).show(command.optsWithGlobals())))

  program
    .command('trust')
    .description("review and trust the project's .belay/config.json")
    .option('--digest <digest...>', 'without a terminal: trust the content that has this digest')
    .addOption(new Option('--revoke', 'stop trusting it').conflicts('digest'))
    .action(async (_, command: Command) => end(await (await import('./trust.ts')).trust(command.optsWithGlobals())))
}

/** Must be the last hook: those before it judge only what was typed, and connect the workspace. */
export function applyConfiguration(program: Command): Command {
  return program.hook('preAction', async (root, chosen) => {
    const { configuredFlags } = await import('../../config/apply.ts')
    const flags = await configuredFlags({ ...chosen.optsWithGlobals() }, nameOf(chosen))
    for (const [flag, value] of Object.entries(flags)) root.setOptionValueWithSource(flag, value, 'config')
  })
}
