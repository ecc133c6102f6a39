// What a configuration file may hold. It is loaded only if there is such a file.
import { z } from 'zod'
import type { McpServerConfig } from '../../integrations/mcp/index.ts'
import { messageOf, PERMISSION_MODES } from '../../messages/index.ts'
import { parseRule } from '../../permissions/index.ts'
import { sandboxPolicySchema } from '../../workspace/index.ts'
import { UsageError } from '../exit.ts'
import { parseJsonc } from './jsonc.ts'
import { literal } from './notices.ts'
import { type Origin, type Setting, settingsFrom } from './settings.ts'

const MAX_PROBLEMS = 10

/** An object whose error for an unknown key lists the known ones. */
function section<Shape extends z.ZodRawShape>(shape: Shape, expected = 'must be an object') {
  const known = Object.keys(shape).filter((key) => key !== '$schema')
  const error = ({ code }: { code: string }): string =>
    code === 'unrecognized_keys' ? `is not a setting. Remove it, or use one of ${known.join(', ')}` : expected
  return z.strictObject(shape, { error }).partial()
}

function listOf<Item extends z.ZodType>(item: Item, example: string): z.ZodArray<Item> {
  return z.array(item, `must be a list, such as [${example}]`)
}

/** Leaves it to the sandbox to judge an entry of its policy. A `*` among the hosts stands for its `network: true`. */
function entryOf(field: 'writable' | 'unreadable' | 'network'): z.ZodType<string> {
  return text.superRefine((value, context) => {
    const entries = field === 'network' && value === '*' ? true : [value]
    const [issue] = sandboxPolicySchema.safeParse({ [field]: entries }).error?.issues ?? []
    if (issue) context.addIssue(issue.message)
  })
}

const text = z.string('must be text in quotes').regex(/\S/, { error: 'must not be blank', abort: true })
const flag = z.boolean('must be true or false')
const model = z.string('must be PROVIDER/ID in quotes, or "demo"').regex(/^(demo|[\w-]+\/\S.*)$/)
const rule = text.superRefine((value, context) => {
  try {
    parseRule('deny', value)
  } catch (error) {
    context.addIssue(`is wrong: ${messageOf(error).replace(/\.$/, '')}`)
  }
})
const rules = listOf(rule, '"shell(git *)"')
const patterns = listOf(text, '"recordings/"')

// People write ports and flags without quotes.
const word = z.union([z.string(), z.number(), z.boolean()], 'must be text in quotes')
const words = z.record(z.string(), word.nullable(), 'must be an object, such as { "NAME": "value" }')
const milliseconds = z.number('must be a number of milliseconds above 0').positive()
const server = section({
  ...{ command: text, args: listOf(word, '"server.js"'), env: words, envFile: text, cwd: text },
  ...{ url: text, headers: words, type: text, disabled: flag, enabled: flag, trustReadOnlyHints: flag },
  ...{ timeoutMs: milliseconds, startupTimeoutMs: milliseconds },
}).refine(
  ({ command, url, disabled, enabled }) => command ?? url ?? (disabled || enabled === false),
  'needs a "command" or a "url"',
)

const sandbox = section(
  {
    write: listOf(entryOf('writable'), '"~/.cache"'),
    hide: listOf(entryOf('unreadable'), '".env"'),
    hosts: listOf(entryOf('network'), '"example.com"'),
    ports: listOf(z.int('must be a port from 1024 to 65535').min(1024).max(65535), '3000'),
  },
  'must be true, false or an object',
)

const FILE = section({
  $schema: z.unknown(),
  model,
  models: listOf(model, '"openai/ID"'),
  baseUrl: z.url({ protocol: /^https?$/, error: 'must be an http:// or https:// address' }),
  contextWindow: z.int('must be a whole number of tokens, such as 200000').positive(),
  stallTimeout: z.number('must be a number of seconds, such as 900').min(0.001).max(999_999_999),
  maxRepeats: z.custom<number | 'off'>(
    (value) => value === 'off' || (Number.isInteger(value) && Number(value) >= 2),
    'must be a whole number from 2 up, or "off"',
  ),
  permissions: section({
    mode: z.enum(PERMISSION_MODES, `must be one of ${PERMISSION_MODES.map(literal).join(', ')}`),
    ...{ allow: rules, ask: rules, deny: rules },
  }),
  mcpServers: z.record(z.string(), server, 'must be an object, such as { "NAME": { "command": "..." } }'),
  sandbox: z.preprocess((value) => (value === true ? {} : value === false ? undefined : value), sandbox.optional()),
  undo: section({ skip: patterns, cover: patterns }),
}).refine(({ baseUrl, model }) => baseUrl === undefined || model !== undefined, {
  path: ['baseUrl'],
  error: 'needs "model" in the same file, which says whose address it is',
})

/** Checks a file's text. The error names the file, each key that is wrong, and what to write. */
export function settingsIn(content: string, origin: Origin): Setting[] {
  const { data, error } = FILE.safeParse(jsonIn(content, origin))
  if (!data) {
    const problems = error.issues.flatMap(problemsOf).slice(0, MAX_PROBLEMS)
    throw new UsageError(problems.map((problem) => `${origin.name}: ${problem}.`).join('\n'))
  }
  const { $schema, permissions, mcpServers = {}, sandbox, undo, ...ofModel } = data
  return settingsFrom(origin, {
    ...ofModel,
    'permissions.mode': permissions?.mode,
    'permissions.allow': permissions?.allow,
    'permissions.ask': permissions?.ask,
    'permissions.deny': permissions?.deny,
    mcpServers: Object.entries(mcpServers).map(([name, server]) => ({ name, server: server as McpServerConfig })),
    sandbox: sandbox && true,
    'sandbox.write': sandbox?.write,
    'sandbox.hide': sandbox?.hide,
    'sandbox.hosts': sandbox?.hosts,
    'sandbox.ports': sandbox?.ports,
    'undo.skip': undo?.skip,
    'undo.cover': undo?.cover,
  })
}

function jsonIn(content: string, { name }: Origin): unknown {
  try {
    const value = parseJsonc(content, { strict: true, allowEmptyContent: true })
    return value === undefined ? {} : value
  } catch (error) {
    throw new UsageError(`${name} cannot be read as JSON: ${messageOf(error)}`)
  }
}

function problemsOf(issue: z.core.$ZodIssue): string[] {
  const paths = issue.code === 'unrecognized_keys' ? issue.keys.map((key) => [...issue.path, key]) : [issue.path]
  return paths.map((path) => `${path.length > 0 ? literal(z.core.toDotPath(path)) : 'the file'} ${issue.message}`)
}
