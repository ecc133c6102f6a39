import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { createRuntime } from '../../../src/session/index.ts'
import { runCli } from '../../support/cli.ts'
import { isRunning } from '../../support/scratch.ts'
import { place, RECORDINGS, treeOf } from './support.ts'

const HOOK = JSON.stringify({ hook_event_name: 'UserPromptSubmit', prompt: 'from a hook' })

describe.each(RECORDINGS)('belay exec, recording by %s', (recording) => {
  it('makes turns that another terminal can mark, list, undo, redo and stop', async () => {
    const { cwd, belay, shell, log } = place(recording, { a: 'a\n' })
    const program = await shell()
    await program.run('echo 1 >> a')
    expect(await program.run(`cd / && echo '${HOOK}' | belay mark && cd "$OLDPWD"`)).toEqual([])
    await program.run('echo 2 >> a; mkdir d; echo b > d/b')
    expect((await belay('diff')).stdout).toMatch(/^ 1\n\+2$/m)

    expect((await belay('undo')).code).toBe(0)
    expect(treeOf(cwd)).toEqual({ a: 'a\n1\n' })
    // If the undo's writes were the program's, they would have begun a turn, and there would be nothing to redo.
    await program.run('belay redo')
    expect(treeOf(cwd)).toEqual({ a: 'a\n1\n2\n', 'd/b': 'b\n' })
    await program.run('belay undo && echo 3 >> a')
    expect(await belay('mark', 'by', 'hand')).toMatchObject({ code: 0, stdout: '' })
    await program.run('echo c > c')
    expect(await log()).toEqual([
      'sh | completed | a',
      'from a hook (continued) | completed | a',
      'by hand | running | c',
    ])

    expect((await belay('stop')).stdout).toContain('Stopped')
    expect(await program.ended).toEqual({ code: null, signal: 'SIGTERM' })
    expect((await log()).at(-1)).toBe('by hand | stopped | c')
    await belay('undo', '--to', '2')
    expect(treeOf(cwd)).toEqual({ a: 'a\n1\n' })
  })

  it("takes back git's state, and never an agent's own, even with the home in the worktree", async () => {
    const { cwd, env, belay, shell, log } = place(recording, { 'home/.claude.json': 'old', 'home/notes': 'old' })
    Object.assign(env, { HOME: join(cwd, 'home'), CODEX_HOME: 'state' })
    const git = (...args) => execFileSync('git', args, { cwd, env, encoding: 'utf8' })
    git('init', '-qb', 'main')
    const own = [
      ...['home/.claude.json', 'home/.claude.json.backup', 'home/.gemini/x', 'home/.local/share/opencode/x'],
      ...['state/x', '.aider.chat.history.md', 'mine/x'],
    ]
    const program = await shell('--leave-out', 'mine')
    await program.run(`for f in ${own.join(' ')}; do mkdir -p "$(dirname $f)"; printf new > $f; done; belay mark work`)
    await program.run('printf new > home/notes; git checkout -qb other; belay undo --outside && belay redo')
    expect(git('branch', '--show-current')).toBe('other\n')
    program.child.stdin.end()
    await program.ended

    expect(await log()).toEqual(['work | completed | home/notes'])
    expect((await belay('undo', '--outside', '--strict')).code).toBe(0)
    expect(treeOf(cwd)).toEqual({ ...Object.fromEntries(own.map((path) => [path, 'new'])), 'home/notes': 'old' })
    expect(git('branch', '--show-current')).toBe('main\n')
  })

  it('leaves no process after kill -9, and its changes can be undone', async () => {
    const { cwd, belay, shell, log } = place(recording, { a: 'a' })
    const program = await shell()
    // A program can outrun its start on a busy machine. Belay passes a signal on only once it has seen that start.
    await program.run(`trap 'seen=1' USR2; kill -USR2 ${program.child.pid}; until [ "$seen" ]; do sleep 0.01; done`)
    const pids = await program.run(`trap '' TERM; echo b > a; echo $$; setsid sleep 600 & echo $!`)
    if (recording === 'log') pids.push(...(await program.run('env -i /bin/sleep 600 & echo $!')))
    program.send(`exec env -i /bin/sh -c 'echo ready; exec sleep 600'`)
    await program.nextLine()
    program.child.kill('SIGKILL')
    await expect.poll(() => pids.filter(isRunning)).toEqual([])
    expect(await log()).toEqual(['sh | aborted | a'])
    // A comparison cannot tell what was changed after the crash, so it asks first.
    if (recording === 'compare') expect((await belay('undo')).code).toBe(1)
    await belay('undo', ...(recording === 'compare' ? ['--on-conflict', 'overwrite'] : []))
    expect(treeOf(cwd)).toEqual({ a: 'a' })
  })

  it('brings back a folder that the program deleted while it stood in it', async () => {
    const { cwd, env, belay } = place(recording, { 'project/a': 'a' })
    const project = join(cwd, 'project')
    expect(await runCli(['exec', '--', 'rm', '-r', project], { cwd: project, env })).toMatchObject({
      code: 0,
      stderr: '',
    })
    await belay('undo', '-C', project)
    expect(treeOf(cwd)).toEqual({ 'project/a': 'a' })
  })

  it('loses nothing of what the program writes while its turns are read', async () => {
    const { cwd, belay, shell } = place(recording)
    const program = await shell()
    const churn = 'i=$((i+1)); echo $i > "f$((i % 40))"; rm -f "f$(((i + 20) % 40))"'
    await program.run(`(i=0; while :; do ${churn}; sleep 0.01; done) & belay mark one; belay mark two; kill $!; wait`)
    await belay('stop')
    expect((await belay('undo', '--to', '1', '--strict')).stderr).toBe('')
    expect(treeOf(cwd)).toEqual({})
  })

  it("does not count another session's undo, and refuses prompts and deletion meanwhile", async () => {
    const { cwd, env, belay, shell } = place(recording)
    await belay('exec', '--', 'touch', 'earlier')
    const program = await shell()
    await program.run('touch a; belay mark; touch b')
    await using runtime = await createRuntime({ dataDir: env.BELAY_DATA_DIR, agent: () => Promise.reject() })
    const [running, earlier] = (await runtime.listSessions()).sessions
    await belay('undo', '-s', earlier.id)
    const session = await runtime.openSession(running.id)
    expect((await session.log()).map(({ files }) => files.map(({ path }) => path))).toEqual([['a'], ['b']])
    await expect(session.prompt('Hi')).rejects.toMatchObject({ code: 'busy' })
    await expect(runtime.deleteSession(running.id)).rejects.toMatchObject({ code: 'busy' })

    program.send(`trap '' TERM; exec env -i /bin/sh -c 'echo ready; exec sleep 600'`)
    await program.nextLine()
    process.kill(-program.child.pid, 'SIGSTOP')
    await session.stop('force')
    expect(await program.ended).toEqual({ code: null, signal: 'SIGKILL' })
    expect([(await session.info()).program, treeOf(cwd)]).toEqual([undefined, { a: '', b: '' }])
  })
})

describe('belay mark', () => {
  it('neither fails nor waits outside belay exec, and a hook there leaves another program alone', async () => {
    const { cwd, env, shell, log } = place('compare')
    const silent = spawn('belay', ['mark'], { cwd, env })
    expect(await once(silent, 'exit')).toEqual([0, null])

    const program = await shell()
    await program.run('touch a')
    expect(await runCli(['mark'], { cwd, env, input: HOOK })).toEqual({ code: 0, stdout: '', stderr: '' })
    writeFileSync(join(cwd, 'b'), '')
    mkdirSync(join(cwd, 'sub'))
    await runCli(['mark', 'from below'], { cwd: join(cwd, 'sub'), env })
    await program.run('touch c')
    expect(await log()).toEqual(['sh | completed | a | b', 'from below | running | c'])
  })
})
