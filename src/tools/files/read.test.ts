import { expect, test } from 'vitest'
import { callTool, scratchDir } from '../../../test/support/scratch.ts'
import { OUTPUT_LIMIT } from '../../executor/index.ts'
import { readTool } from './read.ts'

const read = readTool()

const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=='
const reading = async (bytes, { path = 'f', ...range } = {}) =>
  (await callTool(read, scratchDir({ [path]: bytes }), { path, ...range })).content

test.each(['a\né\n', 'a\né', 'a\r\né\r\n', '\uFEFFa\né\n'])('%j reads as two numbered lines', async (text) => {
  expect(await reading(text)).toBe('1\ta\n2\té')
})

test('a range says where to go on, unless it reaches the end', async () => {
  expect(await reading('a\nb\nc\n', { offset: 2, limit: 1 })).toBe('2\tb\n[The file goes on. Continue with offset 3.]')
  expect(await reading('a\nb\nc\n', { offset: 3, limit: 1 })).toBe('3\tc')
  expect(await reading('a\n', { offset: 0 })).toBe('1\ta')
  await expect(reading('a\n', { offset: 2 })).rejects.toThrow('f ends at line 1')
})

test('the pages of a long file each fit a result, and together hold every line', async () => {
  const lines = Array.from({ length: 3_000 }, (_, at) => `${'😀'.repeat(at % 50)}${at}`)
  const dir = scratchDir({ f: lines.join('\r\n') })
  const seen = []
  for (let offset = 1; offset; ) {
    const { content } = await callTool(read, dir, { path: 'f', offset })
    expect(content.length).toBeLessThan(OUTPUT_LIMIT)
    seen.push(...Array.from(content.matchAll(/^\d+\t([^\n]*)/gm), (match) => match[1]))
    offset = Number(/offset (\d+)/.exec(content)?.[1])
  }
  expect(seen).toEqual(lines)
})

test('a huge line is shortened, and the next one keeps its number', async () => {
  const content = await reading(`${'x'.repeat(1_000_000)}\nnext`)
  expect(content).toBe(`1\t${'x'.repeat(10_000)}[... the rest of this line is omitted]\n2\tnext`)
})

test('empty, Latin-1, UTF-16 and missing files each say what they are', async () => {
  expect(await reading('')).toBe('[f is empty.]')
  expect(await reading(Buffer.from('café', 'latin1'))).toContain('not UTF-8')
  await expect(reading(Buffer.from('text', 'utf16le'))).rejects.toThrow('binary or UTF-16')
  await expect(callTool(read, scratchDir(), { path: 'f' })).rejects.toThrow('f does not exist')
})

test('an image has the type of its bytes, whatever its extension says', async () => {
  expect(await reading(Buffer.from(PIXEL, 'base64'), { path: 'a.JPG' })).toEqual([
    { type: 'text', text: 'a.JPG (1x1)' },
    { type: 'image', mediaType: 'image/png', data: PIXEL },
  ])
})

test('an image that a provider would refuse is refused here', async () => {
  const wide = Buffer.from(PIXEL, 'base64')
  wide.writeUInt32BE(8_001, 16)
  await expect(reading(wide, { path: 'a.png' })).rejects.toThrow('8000 pixels')
  await expect(reading(Buffer.alloc(4 * 2 ** 20), { path: 'a.png' })).rejects.toThrow('3.75 MB')
  await expect(reading('<html>', { path: 'a.png' })).rejects.toMatchObject({ code: 'not-an-image' })
})
