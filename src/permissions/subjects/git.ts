// Git can be told on its command line to run other commands, its own or the shell's.

const ALIAS = /^alias\.([^=]+)(?:=(.*))?$/is
const COMMAND_SETTING = /^(?:pager\.[^=]+|[^=]+\.\w*(?:pager|editor|command|cmd|helper|external|fsmonitor))=!?(.*)$/is

/** The scripts that git's arguments name: aliases, settings that are commands, and what a subcommand is to run. */
export function scriptsOfGit(args: readonly string[]): string[] {
  return args.flatMap((arg, at) => {
    const [, alias, meaning = args[at + 1]] = ALIAS.exec(arg) ?? []
    if (alias && meaning) return expansionOf(alias, meaning, args.slice(at + 1))
    if (args[at - 1] === '-c') return COMMAND_SETTING.exec(arg)?.[1] ?? []
    if (arg === 'foreach' || (arg === 'run' && args[at - 1] === 'bisect')) {
      return args
        .slice(at + 1)
        .join(' ')
        .replace(/^(-\S+ )+/, '')
    }
    if (!/^(-x|--exec)/.test(arg) || !args.includes('rebase')) return []
    return arg.replace(/^(-x|--exec=?)/, '') || (args[at + 1] ?? [])
  })
}

/** An alias counts where it is defined, since a later call can use it under a name that no rule knows. */
function expansionOf(alias: string, meaning: string, later: readonly string[]): string {
  const used = later.findIndex((arg) => arg.toLowerCase() === alias.toLowerCase())
  const rest = used < 0 ? [] : later.slice(used + 1).map((arg) => `'${arg.replaceAll("'", "'\\''")}'`)
  return [meaning.startsWith('!') ? meaning.slice(1) : `git ${meaning}`, ...rest].join(' ')
}
