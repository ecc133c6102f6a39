import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { commitAll, GIT, sh, strandUndo } from '../server/undo-support.ts'
import { tool } from '../support/runs.ts'
import { CHROMIUM, call, eventually, startServer, useBrowser } from './support.ts'

const runs = (...commands) => commands.flatMap((command) => [{ calls: [call('shell', { command })] }, 'Done'])

describe.skipIf(!CHROMIUM)('undo on the page, in Chromium', () => {
  const open = useBrowser()

  /** Opens a session in which each of `commands` has been run, as one turn each. */
  async function after(commands, { files, repository, worktree = '.', history, recording } = {}) {
    const server = await startServer([...runs(...commands), 'Next'], { files, history, recording, inMemory: true })
    if (repository) commitAll(server.root)
    const { id } = history
      ? (await server.client.listSessions()).sessions[0]
      : await server.client.createSession({ worktree })
    const session = await server.runtime.openSession(id)
    for (const _ of commands) await (await session.prompt('Go')).result
    const tab = await open(server.link)
    await tab.page.locator('.session a').click()
    return {
      ...tab,
      server,
      session,
      turns: (await session.log()).map(({ messageId }) => messageId),
      read: (path) => existsSync(join(server.root, path)) && readFileSync(join(server.root, path), 'utf8'),
      write: (path, text) => writeFileSync(join(server.root, path), text),
      notice: () => tab.page.locator('.notice p').allTextContents(),
      changes: () => tab.page.getByLabel('Changed files', { exact: true }).allTextContents(),
    }
  }

  it('shows compensations and what stays, and retries or skips one that fails', async () => {
    let tries = 0
    const undo = () => Promise.reject(new Error(`Refused ${++tries} times`))
    const more = [tool('refund', () => 'ok', { undo }), tool('mail', () => 'ok', { irreversible: true })]
    const server = await startServer([{ calls: [call('refund'), call('mail')] }, 'Done'], { more, rootless: true })
    const { say, sees, button, dialog } = await open(server.link)
    await say('Go')
    await sees('The call mail {} cannot be undone.')
    await button('Undo').click()
    await dialog.getByText(/The call refund.*That is final.*Undone/).waitFor()
    await dialog.getByText(/The call mail.*Stays/).waitFor()
    await dialog.getByLabel('Take back what calls did beyond files').uncheck()
    await dialog.getByText(/The call refund.*Stays/).waitFor()
    await dialog.getByLabel('Take back what calls did beyond files').check()
    await button('Undo', dialog).click()
    await dialog.waitFor({ state: 'detached' })
    await sees(/Refused 1 times/)
    await button('Retry').click()
    await sees(/Refused 2 times/)
    await button('Skip').click()
    await dialog.getByText(/its undo was skipped/).waitFor()
  })

  it('loads a large diff when its file is opened, and reaches the files that the summary leaves out', async () => {
    const command =
      'seq -f "line %.0f" 30000 > big; mkdir gen; for n in $(seq 100 349); do echo "text $n" > gen/$n; done'
    const { page, button, changes } = await after([`${command}; head -c 90000 /dev/zero | tr '\\0' x > wide`])
    const asked = []
    page.on(
      'request',
      (request) => request.url().includes('/diff') && asked.push(new URL(request.url()).searchParams.get('path')),
    )
    const files = page.getByLabel('Changed files', { exact: true })
    const open = (name) => files.getByRole('button', { name }).click()
    await eventually(changes).toEqual([
      expect.stringMatching(/^252 files changed\+30251 −0.*gen\/ \(250 files\)addedwide/),
    ])
    await open(/^big/)
    await files.getByText('line 400', { exact: true }).waitFor()
    await open(/^wide/)
    await files.getByText('and 85,000 more characters').waitFor()
    await open(/^gen\//)
    await open(/^gen\/100/)
    await files.getByText('text 100').waitFor()
    await button('Show more (242 files left)').click()
    await button('Show more (42 files left)').click()
    await open(/^gen\/349/)
    await files.getByText('text 349').waitFor()
    expect(asked).toEqual(['big', 'wide', 'gen/349'])
  })

  it('says that the chat goes back only if it does, where no file has changed', async () => {
    const { say, sees, button, dialog } = await open((await startServer(['Hello there'])).link)
    await say('Go')
    await sees('Hello there')
    await button('Undo').click()
    await dialog.getByText('Only the conversation; no file changes.').waitFor()
    await dialog.getByText('Files only').click()
    await dialog.getByText('No file changes.', { exact: true }).waitFor()
  })

  it('shows hunks, git and doubts, leaves out what is unticked, and says what stays after a reload', async () => {
    const files = { '.gitignore': '.env\n', '.env': 'SECRET\n', a: '1\n2\n3\n4\n', b: 'b\n' }
    const command = `sed -i s/1/one/ a; echo B > b; echo more >> .env; ${GIT} commit -qam agent`
    const { page, server, button, dialog, read, write, notice, changes } = await after([command], {
      files,
      repository: true,
      recording: 'compare',
    })
    await eventually(changes).toEqual([
      expect.stringMatching(/\.envPrivate.*7 bytes before, 12 after.*git's statebranch \w+, index$/),
    ])
    write('a', 'mine\n2\n3\nfour\n')
    await button('Undo').click()
    await eventually(() => dialog.getByRole('row').allTextContents()).toEqual(['1−mine', '+1'])
    await eventually(() => dialog.getByText("may be someone else's work").count()).toBe(1)
    await eventually(() => dialog.locator('[data-fate=git]').count()).toBeGreaterThan(0)

    const box = dialog.getByLabel('Take back b', { exact: true })
    await box.press('Space')
    await dialog.getByText('b Stays').waitFor()
    expect(await box.evaluate((element) => element === document.activeElement)).toBe(true)
    await dialog.getByLabel("Take back git's state").uncheck()
    await dialog.getByText('.git Stays').waitFor()
    await dialog.getByLabel('Overwrite').check()
    await button('Undo', dialog).click()
    const said = [expect.stringMatching(/^Partly undone\. 2 files went back\. Left as they were: git's state, b\./)]
    await eventually(notice).toEqual(said)
    expect(['a', 'b', '.env'].map(read)).toEqual(['1\n2\n3\nfour\n', 'B\n', 'SECRET\n'])
    expect(sh(server.root, 'git log -1 --format=%s')).toBe('agent')
    await button('Details').click()
    await dialog.getByText(/^a .*Overwritten/).waitFor()
    await page.reload()
    await eventually(notice).toEqual(said)

    await button('Trash').click()
    await button('Restore a', dialog).click()
    await dialog.getByText('Restored a. What it replaced is now in the trash.').waitFor()
    expect(read('a')).toBe('mine\n2\n3\nfour\n')
  })

  it('retries a failed preview, and cannot be cancelled once an undo or a restore is under way', async () => {
    const { page, button, dialog, read, notice } = await after(['echo A > a'])
    async function hold(pattern, press, way) {
      const held = []
      await page.route(pattern, (route) => held.push(route), { times: 1 })
      await press()
      await eventually(() => held.length).toBe(1)
      for (const _ of [1, 2, 3]) await page.keyboard.press('Escape')
      await page.mouse.click(2, 2)
      expect([await dialog.isVisible(), await button(way, dialog).isDisabled()]).toEqual([true, true])
      return held[0]
    }
    await page.route('**/revert', (route) => route.abort(), { times: 1 })
    await button('Undo').click()
    await dialog.getByText('There is no preview. The server did not answer.').waitFor()
    await button('Retry', dialog).click()
    await dialog.getByText('a Deleted').waitFor()
    await (await hold('**/revert', () => button('Undo', dialog).dblclick(), 'Cancel')).abort()
    await dialog.getByText(/may or may not have happened/).waitFor()
    await button('Undo', dialog).click()
    await eventually(notice).toEqual([expect.stringMatching(/^Undone\./)])

    await button('Trash').click()
    await (await hold('**/restore', () => button('Restore a', dialog).click(), 'Close')).continue()
    await dialog.getByText('Restored a.').waitFor()
    await page.keyboard.press('Escape')
    await dialog.waitFor({ state: 'detached' })
    expect(read('a')).toBe('A\n')
  })

  it("takes back one file alone, and leaves git's state kept when the undo moves further back", async () => {
    const commands = ['echo A > a; echo B > b', `echo C > c; ${GIT} commit -qm agent --allow-empty`]
    const { server, session, turns, page, button, dialog, read } = await after(commands, {
      files: { z: '' },
      repository: true,
    })
    await button('Undo this file').nth(1).click()
    await dialog.getByText('b Deleted').waitFor()
    await button('Undo', dialog).click()
    await eventually(() => ['a', 'b', 'c'].map(read)).toEqual(['A\n', false, 'C\n'])
    await dialog.waitFor({ state: 'detached' })

    await session.revert({ messageId: turns[1], git: false })
    await button('Undo', page.getByRole('article').first()).click()
    await dialog.getByText('.git Stays').waitFor()
    expect(await dialog.getByLabel("Take back git's state").isChecked()).toBe(false)
    await button('Undo', dialog).click()
    await eventually(() => read('a')).toBe(false)
    expect(sh(server.root, 'git log -1 --format=%s')).toBe('agent')
  })

  it('takes back on request what a background command wrote after its turn', async () => {
    const command = 'until [ -e go ]; do sleep 0.1; done; echo late > late'
    const server = await startServer([{ calls: [call('shell', { command, background: true })] }, 'Done'])
    const { say, sees, button, dialog } = await open(server.link)
    await say('Go')
    await button('Undo').waitFor()
    writeFileSync(join(server.root, 'go'), '')
    await sees('exited with 0')
    await button('Undo').click()
    await button('Undo', dialog).click()
    await button('Details').click()
    await button('Undo late', dialog).click()
    await button('Undo', dialog).click()
    await eventually(() => existsSync(join(server.root, 'late'))).toBe(false)
  })

  it("asks for no earlier turn's files again when a turn ends", async () => {
    const { page, say, sees, button, turns } = await after(['touch a', `${GIT} init -q`])
    await sees("git's state")
    const asked = []
    page.on(
      'request',
      (request) => request.url().includes('/log') && asked.push(new URL(request.url()).searchParams.get('from')),
    )
    await say('On')
    await sees(/^Next$/)
    await eventually(async () => [await button('Undo').count(), asked.length > 0]).toEqual([3, true])
    expect(asked.filter((from) => from === null || turns.includes(from))).toEqual([])
    await sees("git's state")
  })

  it('tells an earlier version in the trash from the one that was on disk', async () => {
    const { session, turns, button, dialog, read } = await after(['echo 1 > a', 'echo 2 > a'])
    await session.revert({ messageId: turns[0] })
    await button('Trash').click()
    await button('Restore a', dialog).waitFor()
    await button('Restore an earlier version of a', dialog).click()
    await eventually(() => read('a')).toBe('1\n')
  })

  it('changes nothing once the preview is stale, and asks again about the new conflicts', async () => {
    const { button, dialog, read, write } = await after(['echo A > a; echo B > b'], { files: { a: 'a\n', b: 'b\n' } })
    write('a', 'mine\n')
    await button('Undo').click()
    await dialog.getByLabel('Overwrite').check()
    await dialog.getByText(/^a .*Overwritten/).waitFor()
    write('b', 'mine too\n')
    await button('Undo', dialog).click()
    await dialog.getByText('no file was touched').waitFor()
    await dialog.getByText(/^b .*Conflict/).waitFor()
    await eventually(async () => [
      await dialog.getByLabel('Overwrite').isChecked(),
      await button('Undo', dialog).isDisabled(),
    ]).toEqual([false, true])
    expect(['a', 'b'].map(read)).toEqual(['mine\n', 'mine too\n'])
  })

  it('names a change outside the project as staying, and takes it back on request', async () => {
    const options = { files: { lock: 'old\n', 'app/a': '' }, repository: true, worktree: 'app' }
    const { session, turns, button, dialog, read, notice } = await after(['echo new > ../lock'], options)
    await session.revert({ messageId: turns[0] })
    await eventually(notice).toEqual([expect.stringMatching(/^Partly undone\. Left as it was: .*lock\./)])
    await button('Redo').click()
    await button('Redo').waitFor({ state: 'detached' })
    await button('Undo').click()
    await dialog.getByLabel('Take back 1 file outside the project').check()
    await button('Undo', dialog).click()
    await eventually(notice).toEqual([expect.stringMatching(/^Undone\./)])
    expect(read('lock')).toBe('old\n')
  })

  it("shows each file's true state through separate boundaries, a skipped conflict and a fork's undo", async () => {
    const { session, turns, write, notice, changes, say, sees } = await after(['touch z', 'echo A > a; echo B > b'])
    write('a', 'mine\n')
    await session.revert({ messageId: turns[1], only: 'files', onConflict: 'skip' })
    await session.revert({ messageId: turns[1], only: 'conversation' })
    await eventually(notice).toEqual([expect.stringMatching(/^Partly undone\. 1 file went back\. Left as it was: a\./)])
    await session.unrevert()
    await session.revert({ messageId: turns[1], only: 'files', onConflict: 'skip' })
    await say('On')
    await sees(/^Next$/)
    await eventually(async () => (await changes())[1]).toMatch(/Partly undone.*aaddedstill changed.*baddedundone/)

    await (await session.fork()).revert({ paths: ['z'] })
    await eventually(async () => (await changes())[0]).toMatch(/^1 file changedUndone/)
  })

  it('keeps the files of a first turn whose chat was undone, with an Undo of their own', async () => {
    const { page, session, turns, notice, say, sees, button, dialog, read } = await after(['echo A > a'])
    await session.revert({ messageId: turns[0], only: 'conversation' })
    await eventually(notice).toEqual([expect.stringMatching(/^Partly undone\. Files were left as they are\./)])
    await say('On')
    await sees(/^Next$/)
    const first = page.getByRole('article').first()
    await eventually(() => first.textContent()).toMatch(/^Earlier changes\..*1 file changed/)
    expect(await first.locator('.bubble').count()).toBe(0)
    await button('Undo', first).click()
    await button('Undo', dialog).click()
    await eventually(() => read('a')).toBe(false)
  })

  it('lists the files of a turn that a crash cut off, and what cannot be undone', async () => {
    const changes = [{ path: 'half.txt', after: { mode: 0o100644, hash: '0'.repeat(40) } }]
    const uncovered = [{ path: 'big.bin', reason: 'too-large', message: 'big.bin is too large to keep.' }]
    const history = [
      { id: 'm1', role: 'user', createdAt: 1, parts: [{ id: 'p1', type: 'text', text: 'Go' }] },
      {
        id: 'm2',
        role: 'assistant',
        createdAt: 2,
        parts: [{ id: 'p2', type: 'patch', calls: [], changes, uncovered, uncertain: true }],
      },
    ]
    const { sees } = await after([], { history })
    await sees('half.txt')
    await sees('Not all of this can be undone. big.bin is too large to keep.')
  })

  it('says that an undo is unfinished, and abandons it with a report', async () => {
    const options = { files: { 'app/a': 'a\n' }, worktree: 'app' }
    const { page, server, session, sees, button, dialog, notice } = await after(['echo A > a'], options)
    await strandUndo(server.store, session.id, join(server.root, 'app'))
    await page.reload()
    await sees(/An undo is unfinished\..*half done/)
    await button('Abandon').click()
    await button('Abandon', dialog).click()
    await dialog.getByText('a Unknown').waitFor()
    await button('Close', dialog).click()
    await eventually(notice).toEqual([])
  })
})
