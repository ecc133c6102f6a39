import { basename } from 'node:path'
import { type AndOr, type Command, type PipelineNode, parse, type Statement } from 'unbash'

type Node = PipelineNode | AndOr

/** Programs whose exit 1 means "not found" or "they differ". Their real failures exit with 2 or more. */
const QUESTIONS = new Set(['grep', 'egrep', 'fgrep', 'zgrep', 'rg', 'pgrep', 'which', 'diff', 'cmp', 'test', '['])
const GIT_QUESTIONS = new Set(['grep', 'diff', 'diff-index', 'diff-files', 'check-ignore', 'merge-base'])
const GIT_OPTIONS_WITH_VALUE = new Set(['-C', '-c', '--git-dir', '--work-tree'])
/** Builtins that never fail silently: bash prints a message when they do. */
const PREPARATIONS = new Set(['cd', 'pushd', 'export', 'echo', 'printf', 'pwd', 'set', 'true'])

/**
 * Whether a script's exit status of 1 is the answer of a search or a comparison, and no failure.
 * Where it may have come from anything else, as in `make && grep x log`, it is a failure.
 */
export function exitOneIsAnswer(script: string, output: string): boolean {
  const { commands, errors } = parse(script)
  // Bash itself exits with 1 when it cannot change folder or redirect.
  if (errors?.length || /^bash: /m.test(output)) return false
  const all = sources(commands, true)
  // After `set -e` or `pipefail`, or with an `exit`, the status need not be the last command's.
  const suspects = all.some((node) => ['set', 'exit'].includes(programOf(node))) ? all : sources(commands, false)
  return suspects.some(isQuestion) && suspects.every((node) => isQuestion(node) || PREPARATIONS.has(programOf(node)))
}

/** The commands that can give a list its status, or with `all`, every one of its commands. */
function sources(statements: readonly Statement[], all: boolean): Node[] {
  const within = (node: Node): Node[] => {
    switch (node.type) {
      case 'AndOr': {
        // A failure before the last `||` is always followed by another command.
        const first = all ? 0 : node.operators.lastIndexOf('||') + 1
        return node.commands.slice(first).flatMap(within)
      }
      case 'Pipeline':
        return node.commands.slice(all ? 0 : -1).flatMap(within)
      case 'Redirected':
        return within(node.command)
      case 'Subshell':
      case 'BraceGroup':
        return sources(node.body.commands, all)
      default:
        return [node]
    }
  }
  return statements.slice(all ? 0 : -1).flatMap(({ command }) => within(command))
}

function programOf(node: Node): string {
  return node.type === 'Command' ? basename(node.name?.value ?? '') : ''
}

function isQuestion(node: Node): boolean {
  if (node.type !== 'Command') return node.type === 'TestCommand'
  const program = programOf(node)
  const args = wordsOf(node)
  if (program === 'command') return args[0] === '-v'
  if (program !== 'git') return QUESTIONS.has(program)
  const subcommand = args.find((arg, at) => !arg.startsWith('-') && !GIT_OPTIONS_WITH_VALUE.has(args[at - 1] ?? ''))
  return GIT_QUESTIONS.has(subcommand ?? '')
}

function wordsOf({ args }: Command): string[] {
  return args.map((arg) => (arg.type === 'Word' ? arg.value : arg.text))
}
