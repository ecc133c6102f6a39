import { existsSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Hono } from 'hono'
import { describe, expect, it, onTestFinished, vi } from 'vitest'
import { BelayError } from '../../src/messages/index.ts'
import { problem } from '../../src/server/problem.ts'
import { scratchDir } from '../support/scratch.ts'
import { reader } from './support.ts'
import { commitAll, GIT, serveSession, sh, strandUndo } from './undo-support.ts'

const read = (...path) => readFileSync(join(...path), 'utf8')
const refused = (request, status, code) => expect(request).rejects.toMatchObject({ status, code })

describe('undo over HTTP', () => {
  it('takes chosen paths, does just what was previewed, and answers with the report and the log', async () => {
    const root = scratchDir({ a: 'a\n', b: 'b\n' })
    const { client, id, turn } = await serveSession(root, ['echo A > a; echo B > b; echo C > c'])
    const messageId = await turn()
    await refused(client.previewRevert(id, {}), 400, 'invalid-input')
    await refused(client.revert(id, { paths: ['none'] }), 400, 'invalid-path')
    expect((await client.revert(id, { paths: ['c'] })).report).toMatchObject({ deleted: ['c'], complete: false })
    expect((await client.log(id))[0].files.map(({ undone }) => undone)).toEqual([false, false, true])

    const request = { messageId, keep: ['b'] }
    const { token } = await client.previewRevert(id, request)
    writeFileSync(join(root, 'a'), 'mine\n')
    await refused(client.revert(id, { ...request, onConflict: 'overwrite', expect: token }), 409, 'preview-stale')
    await refused(client.revert(id, { ...request, onConflict: 'skip', strict: true }), 409, 'undo-incomplete')
    const preview = await client.previewRevert(id, { ...request, onConflict: 'skip' })
    expect(preview.conflictDetails).toMatchObject([{ path: 'a', resolution: 'skip' }])
    const undone = await client.revert(id, { ...request, onConflict: 'skip', expect: preview.token })
    expect(undone).toMatchObject({ revert: { messageId, skipped: ['a'] }, status: { type: 'idle' }, report: preview })

    await refused(client.unrevert(id, { expect: token }), 409, 'preview-stale')
    const redone = await client.unrevert(id, { expect: (await client.previewUnrevert(id)).token })
    expect(redone.report).toMatchObject({ direction: 'redo', restored: ['c'] })
    expect(['a', 'b', 'c'].map((name) => read(root, name))).toEqual(['mine\n', 'B\n', 'C\n'])
  })

  it('lists the trash, restores from it, and purges it', async () => {
    const root = scratchDir({ a: 'a\n' })
    const { client, id, turn } = await serveSession(root, ['echo A > a'])
    await client.revert(id, { messageId: await turn() })
    const [item] = await client.trash(id)
    expect(item).toMatchObject({ path: 'a', why: 'undo' })
    expect(await client.restoreFromTrash(id, item.id, { to: 'copy' })).toMatchObject({ path: 'copy', replaced: false })
    expect(await client.restoreFromTrash(id, item.id)).toMatchObject({ path: 'a', replaced: true })
    expect([read(root, 'a'), read(root, 'copy')]).toEqual(['A\n', 'A\n'])
    expect(await client.purgeTrash(id)).toEqual({ purged: 2 })
    await refused(client.restoreFromTrash(id, item.id), 404, 'trash-not-found')
  })

  it('shows an unfinished undo, refuses to go on, and abandons it', async () => {
    const root = scratchDir({ 'app/a': 'a\n' })
    const { client, id, turn, store } = await serveSession(root, ['echo A > a'], 'app')
    const messageId = await turn()
    await refused(client.abandonUndo(id), 409, 'nothing-to-abandon')
    await strandUndo(store, id, join(root, 'app'))
    expect((await client.getSession(id)).unfinishedUndo.message).toMatch(/half done/)
    await refused(client.revert(id, { messageId }), 409, 'undo-unfinished')
    expect(await client.abandonUndo(id)).toEqual({
      files: [{ path: 'a', state: 'unknown' }],
      notes: [expect.stringContaining('.belay-*')],
    })
    expect((await client.getSession(id)).unfinishedUndo).toBeUndefined()
  })

  it.each([
    ['snapshot-failed', 500],
    ['git-busy', 409],
  ])('passes on the message of %s', async (code, status) => {
    const log = vi.spyOn(console, 'error').mockImplementation(() => {})
    onTestFinished(() => log.mockRestore())
    const detail = 'ENOSPC: no space left on device. Nothing was changed.'
    const app = new Hono().get('/', (c) => problem(new BelayError(code, detail), c))
    expect(await (await app.request('/')).json()).toMatchObject({ status, code, detail })
  })

  it("sends an ignored file's content in no reply and no event", async () => {
    const files = { '.gitignore': '.env\n.key\n', '.env': 'SECRET-one\n', '.key': 'SECRET-two\n' }
    const root = scratchDir(files)
    commitAll(root)
    const { client, id, turn } = await serveSession(root, ['sed -i s/one/three/ .env; mv .key key.txt'])
    const seen = reader(client, id)
    await seen.until('session.messages')
    const messageId = await turn()
    await seen.until('finish')
    const replies = [await client.diff(id), await client.diff(id, messageId), await client.log(id)]
    expect(replies[0]).toMatchObject(['.env', '.key', 'key.txt'].map((file) => ({ file, private: true })))

    writeFileSync(join(root, '.env'), 'SECRET-mine\n')
    const preview = await client.previewRevert(id, { messageId })
    expect(preview.conflicts).toEqual(['.env'])
    replies.push(preview, await client.revert(id, { messageId }).catch((error) => error.message))
    replies.push(await client.revert(id, { messageId, onConflict: 'overwrite' }))
    while (!(await seen.until('session.diff')).revert);
    writeFileSync(join(root, '.env'), 'SECRET-again\n')
    replies.push(await client.previewUnrevert(id), await client.unrevert(id, { onConflict: 'overwrite' }))
    await seen.until('session.diff')
    const trash = await client.trash(id)
    replies.push(trash, await client.restoreFromTrash(id, trash[0].id), await client.messages(id))
    expect(JSON.stringify([replies, seen.events])).not.toContain('SECRET')
  })
})

describe('a root', () => {
  const command = `echo A > a; echo N > ../near; echo F > ../../far; mkdir ../../made; git branch agent`

  /** The repository is `top`, the root `top/root`, and the worktree `top/root/app`. */
  async function inRepository() {
    const top = scratchDir({ far: 'f\n', 'root/near': 'n\n', 'root/app/a': 'a\n' })
    commitAll(top)
    const served = await serveSession(join(top, 'root'), [command, 'echo later > later'], 'app')
    const beyond = () => [read(top, 'far'), existsSync(join(top, 'made')), sh(top, 'git branch --list agent')]
    return { ...served, top, beyond, messageId: await served.turn() }
  }

  it('keeps an undo from the files and the repository above it, and says so', async () => {
    const { client, id, top, beyond, messageId } = await inRepository()
    for (const path of [join(top, 'far'), top, '../../far', '../../.git']) {
      await refused(client.revert(id, { paths: [path] }), 403, 'outside-root')
    }
    await refused(client.revert(id, { messageId, outside: true, strict: true }), 409, 'undo-incomplete')
    const request = { messageId, outside: true, git: true }
    const { token } = await client.previewRevert(id, request)
    const { report } = await client.revert(id, { ...request, expect: token })
    expect(report.complete).toBe(false)
    expect(report.stays.map(({ path }) => path)).toEqual(expect.arrayContaining([join(top, 'far'), '../../.git']))
    expect(report.notes[0]).toMatch(/nothing outside its root/)
    expect([read(top, 'root/app/a'), read(top, 'root/near'), ...beyond()]).toEqual(['a\n', 'n\n', 'F\n', true, 'agent'])
    await client.unrevert(id)
    expect(read(top, 'root/near')).toBe('N\n')
  })

  it('refuses to redo or restore what was undone beyond it from elsewhere', async () => {
    const { client, id, session, top, beyond, messageId, turn } = await inRepository()
    const later = await turn()
    await session.revert({ messageId, outside: true })
    await refused(client.unrevert(id), 403, 'outside-root')
    await refused(client.revert(id, { messageId: later, outside: true }), 403, 'outside-root')

    const trash = await client.trash(id)
    const restore = (path, to) => client.restoreFromTrash(id, trash.find((item) => item.path === path).id, { to })
    symlinkSync(top, join(top, 'root/app/link'))
    for (const [path, to] of [
      [join(top, 'far')],
      [join(top, 'far'), 'copy'],
      ['../../.git'],
      ['a', '../../far'],
      ['a', 'link/far'],
    ]) {
      await refused(restore(path, to), 403, 'outside-root')
    }
    expect(beyond()).toEqual(['f\n', false, ''])
    await restore(join(top, 'root/near'))
    expect(read(top, 'root/near')).toBe('N\n')
  })

  it('keeps an undo from a repository that a linked worktree points to', async () => {
    const top = scratchDir({ 'main/a': 'a\n' })
    commitAll(join(top, 'main'))
    sh(join(top, 'main'), 'git worktree add -q ../linked')
    const root = join(top, 'linked')
    const { client, id, turn } = await serveSession(root, [`echo A > a; ${GIT} commit -qam agent`])
    const messageId = await turn()
    await refused(client.revert(id, { paths: ['.'] }), 403, 'outside-root')
    expect((await client.revert(id, { messageId })).report.stays).toMatchObject([{ path: '.git' }])
    expect([read(root, 'a'), sh(root, 'git log -1 --format=%s')]).toEqual(['a\n', 'agent'])
  })

  it('is not left through a folder that has become a link', async () => {
    const [root, elsewhere] = [scratchDir({ 'sub/a': 'a\n' }), scratchDir({ a: 'A\n' })]
    const { client, id, turn } = await serveSession(root, ['echo A > sub/a'])
    const messageId = await turn()
    rmSync(join(root, 'sub'), { recursive: true })
    symlinkSync(elsewhere, join(root, 'sub'))
    await client.revert(id, { messageId, onConflict: 'overwrite' })
    expect(read(elsewhere, 'a')).toBe('A\n')
  })
})
