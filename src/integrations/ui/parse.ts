import type { z } from 'zod'
import { BelayError } from '../../messages/index.ts'

/** Throws an `invalid-input` that names the place of the first fault. */
export function parse<T>(schema: z.ZodType<T>, value: unknown, where: string): T {
  const { data, error } = schema.safeParse(value)
  const [issue] = error?.issues ?? []
  if (!issue) return data as T
  throw new BelayError('invalid-input', `${[where, ...issue.path].join('.')}: ${issue.message}.`)
}
