import { execFile } from 'node:child_process'
import { existsSync, readdirSync, readFileSync, realpathSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { describe, expect, test } from 'vitest'
import { scratchDir } from '../support/scratch.ts'
import { plantDecoy } from './rig/decoy.ts'
import { HAS_FAR_MACHINE, startFarMachine } from './rig/far-machine.ts'

describe.runIf(HAS_FAR_MACHINE)('the rig', () => {
  test('has a far disk that only ssh reaches, and only while the link is up', async () => {
    const { ssh, root, reach, link } = await startFarMachine()
    const there = (script) => promisify(execFile)(ssh[0], [...ssh.slice(1), script])
    await there(`echo far > ${root}/a`)
    expect([existsSync(root), readFileSync(reach(`${root}/a`), 'utf8')]).toEqual([false, 'far\n'])
    link.down()
    await expect(there('true')).rejects.toMatchObject({ code: 255 })
    link.up()
    expect((await there(`cat ${root}/a`)).stdout).toBe('far\n')
  })

  test.each([
    ['reading a file', (root) => readFileSync(join(root, 'a')), ['a']],
    ['listing the folder', (root) => readdirSync(root), ['.']],
    ['following a link', (root) => realpathSync.native(join(root, 'link')), ['link']],
    ['deleting a file', (root) => rmSync(join(root, 'b')), ['.', 'b']],
  ])('has a decoy that notices %s', (_, touch, names) => {
    const root = join(scratchDir(), 'app')
    const touched = plantDecoy(root)
    expect(touched()).toEqual([])
    touch(root)
    expect(touched()).toEqual(names)
  })
})
