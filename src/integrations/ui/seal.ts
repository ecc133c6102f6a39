// Without a session, the calls that wait are kept by the browser. They are sealed with the server's secret, so that the
// browser can neither choose a call nor read the conversation of a sub-agent that waits inside one.
import { BelayError, isOpen, type Message, partsOf, type ToolPart } from '../../messages/index.ts'

export const NEEDS_SECRET =
  'A call waits for an answer from the browser, which takes a secret. Pass the same { secret } to fromUIMessages and toUIMessageStreamResponse.'

const CIPHER = 'aes-256-gcm'
const SALT_BYTES = 16
const TAG_BYTES = 16

export function checkSecret(secret: unknown): void {
  if (secret === undefined || (typeof secret === 'string' && secret !== '')) return
  throw new BelayError('invalid-option', 'secret must be a long random string, as from `openssl rand -base64 32`.')
}

/** The calls of a step that have yet to end, as text. */
export function seal(step: Message, secret: string): string {
  const salt = nodeCrypto().randomBytes(SALT_BYTES)
  const cipher = nodeCrypto().createCipheriv(CIPHER, ...keyAndIv(secret, salt))
  const body = [cipher.update(JSON.stringify(partsOf(step, 'tool').filter(isOpen))), cipher.final()]
  return Buffer.concat([salt, ...body, cipher.getAuthTag()]).toString('base64url')
}

export function unseal(sealed: string, secret: string | undefined, where: string): ToolPart[] {
  if (secret === undefined) throw new BelayError('invalid-option', NEEDS_SECRET)
  const bytes = Buffer.from(sealed, 'base64url')
  const [key, iv] = keyAndIv(secret, bytes.subarray(0, SALT_BYTES))
  const decipher = nodeCrypto().createDecipheriv(CIPHER, key, iv, { authTagLength: TAG_BYTES })
  try {
    decipher.setAuthTag(bytes.subarray(-TAG_BYTES))
    return JSON.parse(
      Buffer.concat([decipher.update(bytes.subarray(SALT_BYTES, -TAG_BYTES)), decipher.final()]).toString(),
    )
  } catch (cause) {
    const message = `${where}: the waiting calls were changed, or sealed with another secret. None was run. Send a new message.`
    throw new BelayError('invalid-input', message, { cause })
  }
}

function keyAndIv(secret: string, salt: Uint8Array): [Uint8Array, Uint8Array] {
  const bytes = new Uint8Array(nodeCrypto().hkdfSync('sha256', secret, salt, 'belay waiting calls 1', 44))
  return [bytes.subarray(0, 32), bytes.subarray(32)]
}

/** It is not imported, because pages load this entry too, for `isDiscarded`. */
function nodeCrypto(): typeof import('node:crypto') {
  return process.getBuiltinModule('node:crypto')
}
