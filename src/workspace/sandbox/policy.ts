import { z } from 'zod'
import { BelayError } from '../../messages/index.ts'

/**
 * What a sandboxed agent may reach. It is plain data, and its paths are looked up where it is enforced: each is absolute,
 * begins with `~/`, or is relative to the worktree.
 */
export interface SandboxPolicy {
  /** What commands may change, besides the worktree and their private temporary folder. A missing one is made a folder. */
  writable?: readonly string[] | undefined
  /** Files and folders to hide, besides the usual credentials and Belay's data. */
  unreadable?: readonly string[] | undefined
  /** The hosts that commands may reach, as `example.com`, `*.example.com` or `localhost:5432`. By default, none. */
  network?: boolean | readonly string[] | undefined
  /** The ports on which this machine reaches a command's servers. */
  ports?: readonly number[] | undefined
}

const MAX_ENTRIES = 256
const HOST = /^((\*\.)?[\w-]+(\.[\w-]+)*|\[[\da-f:.]+\])(?::(\d{1,5}))?$/i

const path = z
  .string()
  .min(1)
  .max(4096)
  .regex(/^[^\0*?]*$/, 'must name one file or folder, with no wildcard')
  .regex(/^(?!~[^/])/, 'may use ~ only for your own home folder')
const host = z
  .string()
  .max(260)
  .refine((text) => {
    const match = HOST.exec(text)
    return match && Number(match[4] ?? 1) >= 1 && Number(match[4] ?? 1) <= 65535
  }, 'must be a host, such as example.com, *.example.com or localhost:5432')

export const sandboxPolicySchema: z.ZodType<SandboxPolicy> = z.strictObject({
  writable: z.array(path).max(MAX_ENTRIES).optional(),
  unreadable: z.array(path).max(MAX_ENTRIES).optional(),
  network: z.union([z.boolean(), z.array(host).max(MAX_ENTRIES)]).optional(),
  ports: z.array(z.int().min(1024).max(65535)).max(16).optional(),
})

/** The policy that an option asks for, if any. It is a copy, so a later change to the option changes nothing. */
export function policyOf(option: boolean | SandboxPolicy | undefined): SandboxPolicy | undefined {
  if (option === undefined || option === false) return undefined
  const { data, error } = sandboxPolicySchema.safeParse(option === true ? {} : option)
  if (data) return data
  const problems = error.issues.map(({ path, message }) => `${['sandbox', ...path].join('.')}: ${message}`)
  throw new BelayError('invalid-option', `${problems.join('. ')}.`)
}
