import { expect, test } from 'vitest'
import { COMMITTED, edit, look, shell, write } from '../../undo/support.ts'

export function permissions(open) {
  test('a rule judges a path by where its links lead in the workspace', async () => {
    const rules = [
      { action: 'deny', tool: '*', pattern: 'secrets/' },
      { action: 'deny', tool: 'shell', pattern: 'rm *' },
    ]
    const agent = { permissions: { mode: 'auto', rules, maxDenials: 10 } }
    const { turn, sh, read, sent } = await open({ 'secrets/key': 's3cret\n', a: 'a\n' }, { agent })
    sh('ln -s secrets/key link; ln -s secrets folder')
    const { statuses } = await turn(
      ...[look('link'), write('folder/new', 'x'), edit('link', '\n', 'x'), shell('rm a'), write('src/a', 'x')],
      // A link that the turn itself makes counts at once.
      ...[shell('ln -sf secrets/key a'), look('a')],
    )
    expect(statuses).toEqual(['denied', 'denied', 'denied', 'denied', 'succeeded', 'succeeded', 'denied'])
    expect([sh('ls secrets'), read('secrets/key'), sent().includes('s3cret')]).toEqual(['key\n', 's3cret\n', false])
  })

  test('accept-edits asks about an edit that a link leads out of the worktree or into .git', async () => {
    const asked = []
    const ask = ({ name, args }) => asked.push(args.path ?? name) && 'deny'
    const agent = { permissions: { mode: 'accept-edits', ask, maxDenials: 10 } }
    const { turn, sh } = await open({ 'real/a': '', '../beside/a': '' }, { agent })
    sh(`${COMMITTED}; ln -s real inside; ln -s ../beside out; ln -s .git/info meta`)
    const { statuses } = await turn(
      ...[write('inside/b', 'x'), write('src/b', 'x'), write('out/b', 'x'), write('meta/b', 'x'), shell('touch b')],
    )
    expect([statuses, asked]).toEqual([
      ['succeeded', 'succeeded', 'denied', 'denied', 'denied'],
      ['out/b', 'meta/b', 'shell'],
    ])
    expect(sh('find .. -name b -type f | sort')).toBe('../app/real/b\n../app/src/b\n')
  })
}
