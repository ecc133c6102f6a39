// Builds the released version from git's history, with this checkout's packages.
import { execFileSync, spawnSync } from 'node:child_process'
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs'
import { resolve } from 'node:path'

const COMMIT = '313a55b'

/** False in a shallow clone, and in a copy without `.git`. */
export const hasReleasedCode = spawnSync('git', ['cat-file', '-e', `${COMMIT}^{commit}`]).status === 0

/** The folder of the built version. It is built once, and kept until the packages are installed anew. */
export function releasedCheckout(): string {
  const cache = resolve('node_modules/.cache/belay')
  const checkout = `${cache}/released-${COMMIT}`
  if (existsSync(checkout)) return checkout
  mkdirSync(cache, { recursive: true })
  const draft = mkdtempSync(`${checkout}-`)
  try {
    const archive = execFileSync('git', ['archive', COMMIT, 'src', 'package.json', 'tsconfig.json'], {
      maxBuffer: 2 ** 28,
    })
    execFileSync('tar', ['-x', '-C', draft], { input: archive })
    // Its types were checked when it was released, and need not fit today's packages.
    execFileSync(resolve('node_modules/.bin/tsc'), ['--noCheck', '--declaration', 'false', '-p', draft])
    if (!existsSync(checkout)) renameSync(draft, checkout)
  } finally {
    rmSync(draft, { recursive: true, force: true })
  }
  return checkout
}
