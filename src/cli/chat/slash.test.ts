import { expect, it } from 'vitest'
import { kindOf } from './slash.ts'

it.each([
  ['/udno all', 'Did you mean /undo?'],
  ['/Undo a.txt', 'Did you mean /undo?'],
  ['/modle ask', 'Did you mean /mode?'],
  ['/models anthropic/x', 'Did you mean /model?'],
  ['/ren My title', 'Did you mean /rename?'],
  ['/stere go left\nand up', 'Did you mean /steer?'],
  ['/nonsense', '/help lists them.'],
])('refuses %j with: %s', (line, advice) => {
  expect(kindOf(line)).toEqual({ type: 'mistyped', refusal: expect.stringContaining(advice) })
})

it('takes a line that begins with a path for a prompt', () => {
  const roots = 'api app bin boot data dev etc home lib media mnt opt proc root run sbin src srv sys tmp Users usr var'
  const paths = [...roots.split(' '), 'etc/hosts', 'undo.ts', 'log/', 'x'.repeat(100_000)]
  expect(paths.filter((path) => kindOf(`/${path} is wrong`).type !== 'prompt')).toEqual([])
})
