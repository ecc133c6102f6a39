import { z } from 'zod'
import { BelayError } from '../../messages/index.ts'

interface CommonConfig {
  disabled?: boolean
  /** Believe the server where it says that a tool only reads. Such calls need no approval, and are not recorded. */
  trustReadOnlyHints?: boolean
  /** For each call. The agent's `toolTimeoutMs` by default. */
  timeoutMs?: number
  /** For starting and listing the tools. 30 s by default. */
  startupTimeoutMs?: number
}

export interface StdioConfig extends CommonConfig {
  type?: 'stdio'
  command: string
  args?: string[]
  env?: Record<string, string>
  cwd?: string
}

export interface HttpConfig extends CommonConfig {
  type?: 'http' | 'streamable-http' | 'streamableHttp'
  url: string
  headers?: Record<string, string>
}

/** One entry of `mcpServers`. */
export type McpServerConfig = StdioConfig | HttpConfig

const VARIABLE = /\$\{(?:env:)?([A-Za-z_]\w*)(?::-([^}]*))?\}/g

// People write ports and flags without quotes.
const text = z.union([z.string(), z.number(), z.boolean()], 'expected a string').transform((value, ctx) =>
  String(value).replace(VARIABLE, (_, name: string, fallback: string | undefined) => {
    const found = fallback === undefined ? process.env[name] : process.env[name] || fallback
    if (found === undefined) ctx.addIssue(`the environment variable ${name} is not set`)
    return found ?? ''
  }),
)

const common = z.object({
  trustReadOnlyHints: z.boolean().optional(),
  timeoutMs: z.number().positive().or(z.literal(Number.POSITIVE_INFINITY)).optional(),
  startupTimeoutMs: z.number().positive().optional(),
})

const stdio = common.extend({
  command: text.pipe(z.string().min(1)),
  args: z.array(text).optional(),
  env: z.record(z.string(), text).optional(),
  cwd: text.optional(),
})

const http = common.extend({
  url: text.pipe(z.url({ protocol: /^https?$/, error: 'expected an http or https address' })),
  // Checked here, since fetch would quote the value, which is often a secret, in its error.
  headers: z
    .record(
      z.string(),
      text.pipe(
        z
          .string()
          .trim()
          .regex(/^[^\r\n\0]*$/, 'expected one line'),
      ),
    )
    .optional(),
})

/** Checks an entry and expands its variables. Keys that other clients have added are ignored. */
export function parseServer(entry: unknown): McpServerConfig {
  const { type, command, url } = Object(entry)
  if (type === 'sse') throw invalid('the old SSE transport is not supported. Use its streamable HTTP address')
  if (command === undefined && url === undefined) throw invalid('it needs a "command" or a "url"')
  const parsed = (command === undefined ? http : stdio).safeParse(entry)
  if (parsed.success) return parsed.data
  throw invalid(parsed.error.issues.map(({ path, message }) => `${path.join('.')}: ${message}`).join('; '))
}

function invalid(why: string): BelayError {
  return new BelayError('mcp-config', `is not configured correctly: ${why}.`)
}
