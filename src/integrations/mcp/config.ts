import { homedir } from 'node:os'
import { basename, resolve, sep } from 'node:path'
import { z } from 'zod'
import { BelayError } from '../../messages/index.ts'
import { withoutNulls } from './json.ts'

interface CommonConfig {
  /** A `command` or a `url` says which transport it is. Any string, so that an imported JSON file fits. */
  type?: string
  disabled?: boolean
  /** `false` is how some clients write `disabled`. */
  enabled?: boolean
  /** Believe the server where it says that a tool only reads. Such calls need no approval, and are not recorded. */
  trustReadOnlyHints?: boolean
  /** For each call. Progress starts it again. The agent's `toolTimeoutMs` by default. */
  timeoutMs?: number
  /** For starting and listing the tools. 30 s by default. */
  startupTimeoutMs?: number
}

export interface StdioConfig extends CommonConfig {
  command: string
  args?: string[]
  env?: Record<string, string>
  /** A dotenv file, which is read at each start. `env` takes precedence. */
  envFile?: string
  cwd?: string
}

export interface HttpConfig extends CommonConfig {
  url: string
  headers?: Record<string, string>
}

/** One entry of `mcpServers`. */
export type McpServerConfig = StdioConfig | HttpConfig

const VARIABLE = /\$\{(env:)?([A-Za-z_]\w*|\/)(?::-([^}]*))?\}/g
/** VS Code takes these from its user, its settings, its extensions or its other open folders. */
const EDITOR_ONLY = /\$\{(?:input|config|command|workspaceFolder|workspaceFolderBasename):(?!-)[^}]*\}/

const common = z.object({
  trustReadOnlyHints: z.boolean().optional(),
  timeoutMs: z.number().positive().or(z.literal(Number.POSITIVE_INFINITY)).optional(),
  startupTimeoutMs: z.number().positive().optional(),
})

// These two are checked here, since fetch would quote the value, which is often a secret, in its error.
const address = z
  .url({ protocol: /^https?$/, error: 'expected an http or https address' })
  .refine((url) => !/^\w+:\/\/[^/?#]*@/.test(url), 'put the user and password in an Authorization header')
const headerValue = z
  .string()
  .trim()
  .regex(/^[\t\x20-\x7e\x80-\xff]*$/, 'expected one line of Latin-1 text')

/** Checks an entry and expands its variables. Keys that other clients have added, or left null, are ignored. */
export function parseServer(entry: unknown, cwd: string): McpServerConfig {
  const given = withoutNulls(entry)
  const { type, command, url } = given
  if (type === 'sse') throw invalid('the old SSE transport is not supported. Use its streamable HTTP address')
  if (command === undefined && url === undefined) throw invalid('it needs a "command" or a "url"')
  const text = textWith(editorVariables(resolve(cwd)))
  const path = text.transform((value) => value.replace(/^~(?=$|[/\\])/, homedir))
  const http = common.extend({
    url: text.pipe(address),
    headers: z.record(z.string(), text.pipe(headerValue)).optional(),
  })
  const stdio = common.extend({
    command: path.pipe(z.string().min(1)),
    args: z.array(text).optional(),
    env: z
      .record(z.string(), text.nullable())
      .transform(withoutNulls<string>)
      .optional(),
    envFile: path.optional(),
    cwd: path.optional(),
  })
  const parsed = (command === undefined ? http : stdio).safeParse(given)
  if (parsed.success) return parsed.data
  throw invalid(parsed.error.issues.map(({ path, message }) => `${path.join('.')}: ${message}`).join('; '))
}

/** The variables that VS Code and Cursor define, as far as they have a meaning outside an editor. */
function editorVariables(folder: string): Record<string, string> {
  return {
    workspaceFolder: folder,
    workspaceRoot: folder,
    cwd: folder,
    workspaceFolderBasename: basename(folder),
    userHome: homedir(),
    pathSeparator: sep,
    '/': sep,
  }
}

function textWith(predefined: Record<string, string>): z.ZodType<string> {
  // People write ports and flags without quotes.
  return z.union([z.string(), z.number(), z.boolean()], 'expected a string').transform((value, ctx) => {
    const [input] = EDITOR_ONLY.exec(String(value)) ?? []
    if (input) ctx.addIssue(`only VS Code can fill in ${input}. Use an environment variable`)
    return String(value).replace(
      VARIABLE,
      (_, prefix: string | undefined, name: string, fallback: string | undefined) => {
        const set = !prefix && Object.hasOwn(predefined, name) ? predefined[name] : process.env[name]
        const found = fallback === undefined ? set : set || fallback
        if (found === undefined) ctx.addIssue(`the environment variable ${name} is not set`)
        return found ?? ''
      },
    )
  })
}

function invalid(why: string): BelayError {
  return new BelayError('mcp-config', `is not configured correctly: ${why}.`)
}
