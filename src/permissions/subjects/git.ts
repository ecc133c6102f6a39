// Git can be told on its command line to run other commands, its own or the shell's.

const ALIAS = /^alias\.([^=]+)(?:=(.*))?$/is
const EXEC = /^(-x|--exec=?)/
const COMMAND_SETTING = /^(?:pager\.[^=]+|[^=]+\.\w*(?:pager|editor|command|cmd|helper|external|fsmonitor))=!?(.*)$/is

/** The scripts that git's arguments name: aliases, settings that are commands, and what a subcommand is to run. */
export function* scriptsOfGit(args: readonly string[]): Generator<string> {
  const isRebase = args.includes('rebase')
  for (const [at, arg] of args.entries()) {
    const [previous, next = ''] = [args[at - 1], args[at + 1]]
    const [, alias, meaning = next] = ALIAS.exec(arg) ?? []
    if (alias) yield expansionOf(alias, meaning, args.slice(at + 1))
    else if (previous === '-c') yield COMMAND_SETTING.exec(arg)?.[1] ?? ''
    else if (isRebase && EXEC.test(arg)) yield arg.replace(EXEC, '') || next
    else if (arg === 'foreach' || (arg === 'run' && previous === 'bisect')) {
      const command = args.slice(at + 1).join(' ')
      yield command.replace(/^(-\S+ )+/, '')
    }
  }
}

/** An alias counts where it is defined, since a later call can use it under a name that no rule knows. */
function expansionOf(alias: string, meaning: string, later: readonly string[]): string {
  const used = later.findIndex((arg) => arg.toLowerCase() === alias.toLowerCase())
  const rest = used < 0 ? [] : later.slice(used + 1).map((arg) => `'${arg.replaceAll("'", "'\\''")}'`)
  return [meaning.startsWith('!') ? meaning.slice(1) : `git ${meaning}`, ...rest].join(' ')
}
