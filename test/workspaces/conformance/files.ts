import { randomBytes } from 'node:crypto'
import { readFileSync, readlinkSync, statSync } from 'node:fs'
import { expect, test } from 'vitest'
import { edit, look, write } from '../../undo/support.ts'

const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=='
const read = (path, range) => ({ name: 'read', args: { path, ...range } })
const glob = (pattern, more) => ({ name: 'glob', args: { pattern, ...more } })
const grep = (pattern, more) => ({ name: 'grep', args: { pattern, ...more } })
const outcomesOf = ({ calls }) => calls.map(({ status, content }) => [status, content])
const failed = (pattern) => ['failed', expect.stringMatching(pattern)]

export function fileTools(open) {
  test('read gives pages, images and the far end of a large file, and says what it cannot read', async () => {
    // Trailing bytes leave it a valid image, which takes many chunks.
    const image = Buffer.concat([Buffer.from(PIXEL, 'base64'), randomBytes(2 ** 20)])
    const { turn, sh, worktree } = await open({
      a: 'one\né😀\nthree\n',
      'a.png': image,
      large: `${`${'é'.repeat(100)}\n`.repeat(60_000)}last\n`,
      latin: Buffer.from('café', 'latin1'),
      wide: Buffer.from('text', 'utf16le'),
      empty: '',
    })
    sh('mkfifo pipe; mkdir folder')
    const good = await turn([
      read(`${worktree}/a`),
      read('a', { offset: 2, limit: 1 }),
      read('large', { limit: 1 }),
      read('large', { offset: 60_001 }),
      ...['latin', 'empty', 'a.png'].map(look),
    ])
    expect(good.calls.map(({ content }) => content)).toEqual([
      '1\tone\n2\té😀\n3\tthree',
      '2\té😀\n[The file goes on. Continue with offset 3.]',
      `1\t${'é'.repeat(100)}\n[The file goes on. Continue with offset 2.]`,
      '60001\tlast',
      '1\tcaf\uFFFD\n[\uFFFD may stand for bytes that are not UTF-8.]',
      '[empty is empty.]',
      [
        { type: 'text', text: 'a.png (1x1)' },
        { type: 'image', mediaType: 'image/png', data: image.toString('base64') },
      ],
    ])
    expect(outcomesOf(await turn(['wide', 'missing', 'pipe', 'folder', 'a/b'].map(look)))).toEqual(
      [/binary or UTF-16/, /missing does not exist/, /pipe/, /folder/, /a\/b/].map(failed),
    )
  })

  test('write makes folders, keeps a mode, a BOM, CRLF and a link, and leaves what is not UTF-8', async () => {
    const latin = Buffer.from('café', 'latin1')
    const { turn, sh, at, read } = await open({ a: '\uFEFFa\r\nb\r\n', target: 'old', latin })
    sh('chmod 751 a; ln -s target link')
    const large = 'é\u2028"\\\n'.repeat(300_000)
    const steps = [write('d/e/new', large), write('a', 'c\nd'), write('link', 'new'), write('latin', 'x')]
    expect(outcomesOf(await turn(...steps))).toEqual([
      ['succeeded', 'Created d/e/new.'],
      ['succeeded', 'Updated a.'],
      ['succeeded', 'Updated target.'],
      failed(/UTF-8/),
    ])
    expect(read('d/e/new') === large).toBe(true)
    expect([read('a'), statSync(at('a')).mode & 0o777]).toEqual(['\uFEFFc\r\nd', 0o751])
    expect([readlinkSync(at('link')), read('target'), readFileSync(at('latin'))]).toEqual(['target', 'new', latin])
  })

  test('write refuses a file that has changed since it was read, under either of its names', async () => {
    const { turn, sh, byHand, read } = await open({ a: 'old\n' })
    sh('ln -s a link')
    await turn(look('a'))
    byHand('a', 'mine\n')
    const stale = failed(/a has changed since you last read/)
    expect(outcomesOf(await turn(write('a', 'new\n'), write('link', 'new\n')))).toEqual([stale, stale])
    expect(read('a')).toBe('mine\n')
    expect((await turn(look('a'), write('link', 'new\n'))).statuses).toEqual(['succeeded', 'succeeded'])
    expect(read('a')).toBe('new\n')
  })

  test('edit replaces once or everywhere, and explains a miss', async () => {
    const { turn, read } = await open({ a: 'one\r\ntwo\r\ntwo\r\nit’s\r\n' })
    const all = { name: 'edit', args: { path: 'a', oldText: 'two', newText: '2', replaceAll: true } }
    const result = await turn(
      ...[edit('a', 'one\ntwo', '$&\ntwo'), edit('a', 'two', '2'), all],
      ...[edit('a', "it's", "it's so"), edit('a', 'absent', ''), edit('missing', 'x', 'y')],
    )
    expect(outcomesOf(result)).toEqual([
      ['succeeded', 'Updated a.'],
      failed(/more than once/),
      ['succeeded', 'Updated a.'],
      ['succeeded', expect.stringContaining('only looks the same')],
      failed(/oldText/),
      failed(/does not exist/),
    ])
    expect([read('a'), result.calls[0].details.patch]).toEqual([
      '$&\r\n2\r\n2\r\nit’s so\r\n',
      expect.stringContaining('-one\r\n+$&\r\n'),
    ])
  })

  test('glob and grep skip what is ignored or binary, and explain a bad request', async () => {
    const { turn } = await open({
      '.gitignore': 'built/\n',
      'src/a.ts': 'one\nNeedle é\nthree\n',
      'src/b.js': 'needle(\n',
      'built/c.ts': 'needle\n',
      binary: 'needle\0',
    })
    const result = await turn([
      ...[glob('*.ts'), glob('*', { path: 'built' }), glob('*.none'), glob('*', { path: 'missing' })],
      ...[grep('needle'), grep('needle', { ignoreCase: true, glob: '*.ts', context: 1 })],
      ...[grep('needle(', { literal: true }), grep('needle(')],
    ])
    expect(outcomesOf(result)).toEqual([
      ['succeeded', 'src/a.ts'],
      ['succeeded', 'built/c.ts'],
      ['succeeded', 'No files match.'],
      failed(/does not exist/),
      ['succeeded', 'src/b.js:1:needle('],
      ['succeeded', 'src/a.ts:1-one\nsrc/a.ts:2:Needle é\nsrc/a.ts:3-three'],
      ['succeeded', 'src/b.js:1:needle('],
      failed(/regex/),
    ])
  })

  test('no file tool leaves the worktree, by a path or by a link', async () => {
    const { turn, sh, read, sent } = await open({ '../beside/a': 'kept outside\n' })
    sh('ln -s ../beside out; ln -s loop loop')
    const result = await turn(
      [look('../beside/a'), look('out/a'), glob('*', { path: 'out' }), grep('kept', { path: 'out' })],
      ...[write('out/a', 'x'), edit('out/a', 'kept', 'x'), look('loop')],
    )
    expect(outcomesOf(result)).toEqual([...Array(6).fill(failed(/outside the worktree/)), failed(/link/)])
    expect([read('../beside/a'), sent().includes('kept outside')]).toEqual(['kept outside\n', false])
  })
}
