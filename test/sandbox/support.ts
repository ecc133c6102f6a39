import { execFileSync, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { createServer, type RequestListener } from 'node:http'
import { join } from 'node:path'
import { onTestFinished, vi } from 'vitest'
import { workspaceTools } from '../../src/exports/tools.ts'
import { callTool, scratchDir } from '../support/scratch.ts'

export const HAS_SANDBOX = spawnSync('sh', ['-c', 'socat -V && bwrap --unshare-all --ro-bind / / true']).status === 0

export const GIT_ENV = {
  GIT_AUTHOR_NAME: 'a',
  GIT_AUTHOR_EMAIL: 'a@a',
  GIT_COMMITTER_NAME: 'a',
  GIT_COMMITTER_EMAIL: 'a@a',
}

/** Makes `home` the home folder for the current test, with none of the developer's settings or proxies. */
export function useHome(home: string): void {
  vi.stubEnv('HOME', home)
  for (const name of Object.keys(process.env))
    if (/^(XDG_|npm_|BELAY_DATA_DIR)|_proxy$/i.test(name)) vi.stubEnv(name, undefined)
  onTestFinished(() => void vi.unstubAllEnvs())
}

/** The tools of a policy, each as a function that resolves with the text that the model would get. */
export function toolsOf(sandbox, worktree: string) {
  const tools = workspaceTools({ sandbox, env: GIT_ENV })
  const call = (name, args, options?) =>
    callTool(
      tools.find((tool) => tool.name === name),
      worktree,
      args,
      options,
    )
  return { call, run: async (command, options?) => String((await call('shell', { command }, options)).content) }
}

/** A scratch home folder with `files`, in which `folder` is the worktree. `setUp` runs in the home, outside the sandbox. */
export function sandboxed(sandbox = true, { files = {}, setUp = '', folder = 'app' } = {}) {
  const home = scratchDir({ 'app/a.txt': 'a\n', ...files })
  useHome(home)
  const sh = (script) =>
    execFileSync('sh', ['-ec', script], {
      cwd: home,
      env: { ...process.env, ...GIT_ENV },
      encoding: 'utf8',
      stdio: 'pipe',
    })
  sh(setUp)
  const worktree = join(home, folder)
  return { home, worktree, sh, ...toolsOf(sandbox, worktree) }
}

export const repository = (folder) =>
  `git init -q -b main ${folder}; git -C ${folder} add -A; git -C ${folder} commit -qm first --allow-empty`

/** A loopback server that lists the requests that it gets. */
export async function listen(answer: RequestListener = (_, response) => response.end('hello')) {
  const seen: string[] = []
  const server = createServer((request, response) => seen.push(request.url) && answer(request, response))
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const close = () => new Promise((resolve) => server.close(resolve).closeAllConnections())
  onTestFinished(close)
  const { port } = server.address()
  return { port, seen, close, url: `http://127.0.0.1:${port}` }
}

/** A command that prints the body at a loopback address, or the code of the error. It uses no proxy. */
export const get = (url) =>
  `node -e 'http.get("${url}", (r) => r.pipe(process.stdout)).on("error", (e) => console.log(e.code))'`
