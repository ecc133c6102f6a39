import type { z } from '@hono/zod-openapi'
import type { HonoRequest } from 'hono'
import { BelayError, messageOf } from '../../messages/index.ts'

/** No body counts as `{}`. The content type is not checked, so `curl -d` works. */
export async function readJson(request: HonoRequest, limit: number): Promise<unknown> {
  const bytes = await readBytes(request, limit)
  try {
    const text = new TextDecoder('utf-8', { fatal: true }).decode(bytes)
    return text.trim() === '' ? {} : JSON.parse(text)
  } catch (error) {
    throw new BelayError('invalid-input', `The body is not JSON in UTF-8: ${messageOf(error)}`)
  }
}

async function readBytes(request: HonoRequest, limit: number): Promise<Uint8Array> {
  const within = (size: number): void => {
    if (size > limit) throw new BelayError('body-too-large', `The body is over the limit of ${limit} bytes. Send less.`)
  }
  const declared = request.header('content-length')
  // Middleware of an outer app may have read it, and then only Hono's copy is left.
  if (declared !== undefined || request.raw.bodyUsed) {
    within(Number(declared ?? 0))
    const bytes = new Uint8Array(await request.arrayBuffer())
    within(bytes.length)
    return bytes
  }
  const chunks: Uint8Array[] = []
  let size = 0
  // Cancelling would close the connection before the refusal is sent.
  for await (const chunk of request.raw.body?.values({ preventCancel: true }) ?? []) {
    size += chunk.length
    within(size)
    chunks.push(chunk)
  }
  return Buffer.concat(chunks)
}

export function checked<T>(schema: z.ZodType<T>, value: unknown, where: 'body' | 'query'): T {
  const result = schema.safeParse(value)
  if (result.success) return result.data
  const faults = result.error.issues.slice(0, 5).map(({ path, message }) => `${[where, ...path].join('.')}: ${message}`)
  throw new BelayError('invalid-input', faults.join('; ').slice(0, 1_000))
}
