import { z } from 'zod'
import { defineTool, type Tool } from '../../executor/index.ts'
import { BelayError } from '../../messages/index.ts'
import {
  assertFile,
  currentWorkspace,
  digestOf,
  type FileEntry,
  MAX_TEXT_BYTES,
  Page,
  type SandboxPolicy,
} from '../../workspace/index.ts'
import { isImagePath, readImage } from './image.ts'
import { filePath } from './path-parameter.ts'
import { noteView } from './staleness.ts'

type Chunks = AsyncIterable<Uint8Array> | Uint8Array[]

const DEFAULT_LINES = 2_000
const MAX_LINE_LENGTH = 10_000

export function readTool(sandbox?: SandboxPolicy): Tool {
  return defineTool({
    name: 'read',
    description:
      'Read a text file, or look at a PNG, JPEG, GIF or WebP image. Each line comes after its number and a tab, ' +
      'which are not part of the file. A long file comes in pages.',
    parameters: z.object({
      path: filePath,
      offset: z.int().min(0).optional().describe('The first line to read, counted from 1'),
      limit: z.int().min(1).optional().describe(`How many lines to read; ${DEFAULT_LINES} by default`),
    }),
    readOnly: true,
    siblingAbort: false,
    async execute({ path, offset: given, limit = DEFAULT_LINES }, { worktree, signal }) {
      // Models that count from 0 mean the start too.
      const offset = given || 1
      const file = await currentWorkspace().readFile({ worktree, path, sandbox }, signal)
      assertFile(file)
      if (isImagePath(file.path)) return { content: await readImage(file) }
      // A file that is too large for `write` needs no digest, so only as much of it is read as the page needs.
      const chunks = file.size <= MAX_TEXT_BYTES ? await chunksOf(file) : undefined
      const { text, next } = await readPage(file.path, chunks ?? file.content, offset, limit)
      if (chunks) noteView({ how: 'read', path: file.path, digest: digestOf(...chunks), offset, ...(next && { next }) })
      return { content: text }
    },
  })
}

async function chunksOf({ content }: FileEntry): Promise<Uint8Array[]> {
  const chunks: Uint8Array[] = []
  for await (const chunk of content) chunks.push(chunk)
  return chunks
}

/** `next` is the line after the page, if the file goes on. */
async function readPage(
  path: string,
  content: Chunks,
  offset: number,
  limit: number,
): Promise<{ text: string; next?: number }> {
  const page = new Page(limit)
  let number = 0
  for await (const lines of linesOf(path, content)) {
    if (!lines.every((line) => ++number < offset || page.add(`${number}\t${shorten(line)}`))) break
  }
  if (number === 0) return { text: `[${path} is empty.]` }
  if (number < offset) {
    throw new BelayError('out-of-range', `${path} ends at line ${number}, before offset ${offset}.`)
  }
  let text = page.entries.join('\n')
  if (text.includes('\uFFFD')) text += '\n[\uFFFD may stand for bytes that are not UTF-8.]'
  if (!page.overflowed) return { text }
  return { text: `${text}\n[The file goes on. Continue with offset ${number}.]`, next: number }
}

function shorten(line: string): string {
  if (line.length <= MAX_LINE_LENGTH) return line
  return `${line.slice(0, MAX_LINE_LENGTH).replace(/\p{Surrogate}$/u, '')}[... the rest of this line is omitted]`
}

/** Yields lines a chunk at a time. Unlike readline, it never holds the whole of a huge line. */
async function* linesOf(path: string, content: Chunks): AsyncGenerator<string[]> {
  const decoder = new TextDecoder()
  let rest = ''
  for await (const chunk of content) {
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
