import { execFile, execFileSync, spawnSync } from 'node:child_process'
import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'
import { place, treeOf } from './support.ts'

const HOST = fileURLToPath(new URL('codex-host.mjs', import.meta.url))
const UNSHARE = process.getuid?.() === 0 ? ['--net'] : ['--net', '--map-root-user']
const hasCodex = spawnSync('sh', ['-c', 'command -v codex']).status === 0
const hasNamespaces = spawnSync('unshare', [...UNSHARE, 'ip', 'link', 'set', 'lo', 'up']).status === 0

test.skipIf(!hasCodex || !hasNamespaces)(
  "the real Codex CLI's shell edits are undone, and a hand edit made meanwhile stays (needs codex, unshare and ip)",
  async ({ signal }) => {
    const files = { 'code.txt': 'one\ntwo\nthree\n', 'old.txt': 'old\n', 'notes.txt': 'notes\n' }
    const { cwd, env, belay, log } = place('log', files)
    execFileSync('git', ['init', '-q'], { cwd, env })
    const byAgent = 'sed -i s/one/ONE/ code.txt && rm old.txt && mkdir src && echo new > src/new.txt'
    const byHand = 'echo mine >> notes.txt'
    const args = [...UNSHARE, process.execPath, HOST, byAgent, byHand]
    const { stdout, stderr } = await promisify(execFile)('unshare', args, { cwd, env, signal })
    expect(stdout, stderr).toBe('All done.\n')
    expect(await log(), stderr).toEqual(['tidy the project | completed | code.txt | old.txt | src/new.txt'])

    const stateOf = () => readdirSync(join(env.HOME, '.codex'), { recursive: true }).sort()
    const state = stateOf()
    expect(state).toContain('sessions')
    expect((await belay('undo', '--outside')).code).toBe(0)
    expect(treeOf(cwd)).toEqual({ ...files, 'notes.txt': 'notes\nmine\n' })
    expect(stateOf()).toEqual(state)
  },
)
