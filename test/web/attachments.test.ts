import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { joinPrompt, splitPrompt, textFileOf } from '../../web/input/attachments.ts'
import { readAttachment } from '../../web/input/read-attachment.ts'

const SEEDED = { seed: 7, numRuns: 200 }
const read = (name, bytes, others = []) => readAttachment(new File([bytes], name), others)

function png(width) {
  const header = Buffer.from('89504e470d0a1a0a0000000d4948445200000001000000010806000000', 'hex')
  header.writeUInt32BE(width, 16)
  return header
}

describe('attachments', () => {
  it('gives back the text and the files of any prompt, whatever the files are called and hold', async () => {
    const text = fc.string({
      unit: fc.constantFrom('a', 'é', '"', '\\', '\n', '\r', '\x7f', '\x1b', '</file>', '">\n'),
      minLength: 1,
    })
    await fc.assert(
      fc.asyncProperty(text, text, async (filename, content) => {
        const file = await read(filename, content)
        expect(textFileOf(file.text)).toEqual({ filename, content })
        expect(splitPrompt(joinPrompt('Look', [file]))).toEqual({ text: 'Look', files: [file] })
      }),
      SEEDED,
    )
  })

  it.each([
    ['UTF-8 with a byte order mark', Buffer.from('\ufeffcafé\r\n')],
    ['UTF-16', Buffer.from('\ufeffcafé\r\n', 'utf16le')],
    ['big-endian UTF-16', Buffer.from('\ufeffcafé\r\n', 'utf16le').swap16()],
    ['Latin-1', Buffer.from('café\r\n', 'latin1')],
  ])('reads text in %s', async (_, bytes) => {
    expect(textFileOf((await read('menu.csv', bytes)).text).content).toBe('café\r\n')
  })

  it('goes by the bytes of a file, and not by its name', async () => {
    expect(await read('photo.jpg', png(10))).toMatchObject({ type: 'file', mediaType: 'image/png' })
    expect(await read('logo.svg', '<svg width="9000" height="1"></svg>')).toMatchObject({ type: 'text' })
  })

  it('sends every byte of a PDF', async () => {
    const bytes = Buffer.concat([
      Buffer.from('%PDF-'),
      Buffer.from(Array.from({ length: 20_000 }, (_, at) => at % 256)),
    ])
    expect((await read('a.pdf', bytes)).data).toBe(bytes.toString('base64'))
  })

  it('refuses what a provider or the server would, with the cause', async () => {
    await expect(read('a.zip', 'PK\x03\x04\0\0')).rejects.toThrow('a.zip is not text, a PDF, or a PNG')
    await expect(read('empty.txt', '')).rejects.toThrow('empty.txt is empty')
    await expect(read('wide.png', png(8_001))).rejects.toThrow('8000 pixels')
    await expect(read('big.txt', Buffer.alloc(2_500_001))).rejects.toThrow('big.txt has 2.6 MB')
    await expect(read('b.txt', 'b', Array(20).fill(await read('a.txt', 'a')))).rejects.toThrow('20 files')
  })
})
