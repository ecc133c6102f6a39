// Standard output of the commands that run no turn. A reader such as `head` may close it early.
import { pipeline } from 'node:stream/promises'
import { BelayError, messageOf, visible } from '../../messages/index.ts'

export function printLines(lines: readonly string[]): void {
  // Unlike a plain write, the console ignores a closed pipe.
  if (lines.length > 0) console.log(lines.join('\n'))
}

/** Prints text of any length, no faster than it is read. It stops once the reader has gone. */
export async function printStream(texts: AsyncIterable<string>): Promise<void> {
  const stdout = process.stdout.on('error', () => {})
  await pipeline(texts, stdout, { end: false }).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') throw error
  })
}

/** Prints one line. JSON itself leaves some control characters unescaped. */
export function printJson(value: unknown): void {
  printLines([visible(JSON.stringify(value))])
}

export function errorJson(error: unknown): { error: { code: string; message: string } } {
  return { error: { code: error instanceof BelayError ? error.code : 'failed', message: messageOf(error) } }
}
