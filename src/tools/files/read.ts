import { createReadStream } from 'node:fs'
import { z } from 'zod'
import { defineTool } from '../../executor/index.ts'
import { BelayError } from '../../messages/index.ts'
import { Page } from '../page.ts'
import { filePath, fileStats, locate, type Place } from '../paths.ts'
import { isImagePath, readImage } from './image.ts'

const DEFAULT_LINES = 2_000
const MAX_LINE_LENGTH = 10_000

export const read = defineTool({
  name: 'read',
  description:
    'Read a text file, or look at a PNG, JPEG, GIF or WebP image. Each line comes after its number and a tab, ' +
    'which are not part of the file. A long file comes in pages.',
  parameters: z.object({
    path: filePath,
    offset: z.int().min(1).optional().describe('The first line to read, counted from 1'),
    limit: z.int().min(1).optional().describe(`How many lines to read; ${DEFAULT_LINES} by default`),
  }),
  readOnly: true,
  siblingAbort: false,
  async execute({ path, offset = 1, limit = DEFAULT_LINES }, { worktree, signal }) {
    const place = await locate(worktree, path)
    fileStats(place)
    return {
      content: await (isImagePath(place.path) ? readImage(place, signal) : readPage(place, offset, limit, signal)),
    }
  },
})

async function readPage(place: Place, offset: number, limit: number, signal: AbortSignal): Promise<string> {
  const page = new Page(limit)
  let number = 0
  for await (const lines of linesOf(place, signal)) {
    if (!lines.every((line) => ++number < offset || page.add(`${number}\t${shorten(line)}`))) break
  }
  if (number === 0) return `[${place.path} is empty.]`
  if (number < offset) {
    throw new BelayError('out-of-range', `${place.path} ends at line ${number}, before offset ${offset}.`)
  }
  let text = page.entries.join('\n')
  if (text.includes('\uFFFD')) text += '\n[\uFFFD may stand for bytes that are not UTF-8.]'
  if (page.overflowed) text += `\n[The file goes on. Continue with offset ${number}.]`
  return text
}

function shorten(line: string): string {
  if (line.length <= MAX_LINE_LENGTH) return line
  return `${line.slice(0, MAX_LINE_LENGTH).replace(/\p{Surrogate}$/u, '')}[... the rest of this line is omitted]`
}

/** Yields lines a chunk at a time. Unlike readline, it never holds the whole of a huge line. */
async function* linesOf({ absolute, path }: Place, signal: AbortSignal): AsyncGenerator<string[]> {
  signal.throwIfAborted()
  const decoder = new TextDecoder()
  let rest = ''
  for await (const chunk of createReadStream(absolute, { signal })) {
    if (chunk.includes(0)) {
      throw new BelayError(
        'not-utf8',
        `${path} is binary or UTF-16, not UTF-8 text. Inspect or convert it with the shell.`,
      )
    }
    const lines = (rest + decoder.decode(chunk, { stream: true })).split(/\r?\n/)
    rest = (lines.pop() ?? '').slice(0, MAX_LINE_LENGTH + 2)
    yield lines
  }
  rest += decoder.decode()
  if (rest) yield [rest]
}
