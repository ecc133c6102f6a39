import { spawnSync } from 'node:child_process'
import { afterEach, expect, test, vi } from 'vitest'
import { bothWays } from '../support/recording.ts'
import { callsOf } from '../support/runs.ts'
import { COMMITTED, shell, startProject } from '../undo/support.ts'

const WAITS = 'sleep 600; :'
const HAS_VIM = process.platform === 'linux' && spawnSync('vi', ['--version']).stdout?.includes('VIM')
afterEach(() => vi.unstubAllEnvs())

bothWays('a command that would wait for a person', (way) => {
  async function run(command) {
    const { turn } = await startProject({ f: 'text\n' }, way)
    return callsOf((await turn(shell(command, { timeoutMs: 90_000 }))).messages)[0].content
  }

  test("gets none of the person's editors and pagers, and can still name its own", async () => {
    for (const name of ['EDITOR', 'VISUAL', 'GIT_SEQUENCE_EDITOR', 'KUBE_EDITOR', 'MANPAGER']) vi.stubEnv(name, WAITS)
    const output = await run(`${COMMITTED}
      for key in core.editor sequence.editor core.pager; do git config $key '${WAITS}'; done
      git commit -q --amend && git rebase -qi --root && git -p log --format=%s
      git -c sequence.editor='echo by-option; :' rebase -qi --root
      GIT_EDITOR='echo by-variable; :' git rebase -qi --root
      sh -c "\${KUBE_EDITOR:-\${VISUAL:-$EDITOR}} f" || echo no-editor
      sh -c "\${MANPAGER:-$PAGER} f"
      (read answer < /dev/tty) 2>/dev/null || echo no-terminal`)
    expect(output).toBe('first\nby-option\nby-variable\nno-editor\ntext\nno-terminal\n')
  })

  test.runIf(HAS_VIM)('has an editor that it starts by name ended, and goes on', async () => {
    const output = await run(
      `vi -u NONE -es -c s/text/scripted/ -c wq f; timeout 99 vi -u NONE f 2>&1 | tail -1; cat f`,
    )
    expect(output).toMatch(/scripted\n\[vi waited for keys, and was ended/)
  })
})
