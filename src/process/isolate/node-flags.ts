import { parseArgs } from 'node:util'

/**
 * The flags that decide how modules load. Others, such as --inspect, --watch and --eval, are for the parent process
 * alone.
 */
const WITH_VALUE = ['import', 'require', 'loader', 'experimental-loader', 'conditions']
const SWITCH =
  /^(no-)?(experimental-(strip-types|transform-types|require-module)|enable-source-maps|preserve-symlinks|warnings)$/

const options = {
  ...Object.fromEntries(WITH_VALUE.map((name) => [name, { type: 'string' } as const])),
  require: { type: 'string', short: 'r' },
  conditions: { type: 'string', short: 'C' },
} as const

/** The flags with which another Node process can load what this one can. */
export function loaderFlags(execArgv: readonly string[], nodeOptions = ''): string[] {
  const words = nodeOptions.match(/(?:"(?:\\.|[^"\\])*"|[^\s"])+/g) ?? []
  const unquoted = words.map((word) =>
    word.replace(/"((?:\\.|[^"\\])*)"/g, (_, text: string) => text.replace(/\\(.)/g, '$1')),
  )
  const { tokens } = parseArgs({ args: [...unquoted, ...execArgv], options, strict: false, tokens: true })
  return tokens.flatMap((token) => {
    if (token.kind !== 'option') return []
    if (WITH_VALUE.includes(token.name)) return [`--${token.name}=${token.value}`]
    return SWITCH.test(token.name) ? [`--${token.name}`] : []
  })
}
