import { describe, expect, it } from 'vitest'
import { BIN } from '../support/cli.ts'
import { project } from '../support/project.ts'
import { scratchDir } from '../support/scratch.ts'
import { hasTmux, WIDTHS } from '../support/tmux.ts'

describe.skipIf(!hasTmux).each(WIDTHS)('completion at %i columns', (columns) => {
  it('completes a command and its word, runs one that is typed in full, and opens no menu for a paste', async () => {
    const pane = await (await project([], {}, { columns })).chat()
    pane.type('/mo')
    await expect.poll(() => pane.shows('❯ /mode [MODE]')).toContain('  /model [NAME]')
    pane.press('Tab')
    await pane.shows('accept-edits\n')
    pane.type('au')
    pane.press('Tab', 'Enter')
    await pane.shows('The permission mode is auto.')
    pane.type('/log')
    await pane.shows('❯ /log')
    pane.press('Enter')
    await pane.shows('The session has no turns.')
    pane.paste('/r')
    expect(await pane.shows('› /r')).not.toContain('❯')
    pane.type('e')
    await pane.shows('❯ /rewind')
    pane.press('Escape')
    expect(await pane.hides('❯')).toMatch(/› \/re$/)
  })

  // The wide window also stands for a folder on another machine.
  it('completes files with spaces and accents, but none that is ignored', async () => {
    const files = { '.gitignore': 'notes.log\n', 'notes.log': '', 'my docs/Notes d’été.md': '', 'src/main.ts': '' }
    const isFar = columns > 80
    const { chat, mock } = await project(['Read'], isFar ? {} : files, { columns })
    const far = `${process.execPath} ${BIN} workspace --root ${scratchDir(files)} --data-dir ${scratchDir()}`
    const pane = await chat(...(isFar ? ['--workspace', far] : []))
    pane.type('see @notes')
    expect(await pane.shows('❯ my docs/Notes d’été.md')).not.toContain('notes.log')
    pane.press('Enter')
    pane.type('and @sr')
    pane.press('Tab')
    await pane.shows('@src/\n❯ src/main.ts')
    pane.press('Tab')
    pane.send('for me@src')
    await pane.shows('Read')
    pane.type('/diff @notes')
    pane.press('Tab')
    await pane.shows('› /diff "my docs/Notes d’été.md"')
    expect(mock.requests[0].body.messages.at(-1).content).toBe(
      'see @"my docs/Notes d’été.md" and @src/main.ts for me@src',
    )
  })
})
