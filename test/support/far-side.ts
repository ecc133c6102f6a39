import { spawnSync } from 'node:child_process'
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { commandLine } from '../../src/cli/shell-words.ts'
import { BIN } from './cli.ts'
import { NODE_FLAGS } from './node.ts'
import { scratchDir } from './scratch.ts'

export const canHideFarSide = spawnSync('unshare', ['-rmu', 'hostname', 'box']).status === 0

const START = `[ -e "$1/down" ] && { echo 'the box is off' >&2; exit 255; }
echo $$ >> "$1/pids"; hostname "$2" && mount --bind "$3" "$4" && shift 4 && exec "$@"`

/**
 * A far side with its own host name and its own mounts. Its files are in `real`, and it sees them at `root`. On this
 * side, `root` is a decoy, which holds other files.
 */
export function farSide(files = {}, { root = scratchDir(), host = 'box' } = {}) {
  const [real, own] = [scratchDir(files), scratchDir({ 'start.sh': START })]
  mkdirSync(join(own, 'data'))
  const belay = [process.execPath, ...NODE_FLAGS, BIN, 'workspace', '--root', root, '--data-dir', join(own, 'data')]
  const command = ['unshare', '-rmu', 'sh', join(own, 'start.sh'), own, host, real, root, ...belay]
  return {
    root,
    real,
    command,
    flags: ['--workspace', commandLine(command)],
    read: (path) => (existsSync(join(real, path)) ? readFileSync(join(real, path), 'utf8') : undefined),
    decoyFiles: () => readdirSync(root).sort(),
    /** How often it has been started. */
    starts: () => readFileSync(join(own, 'pids'), 'utf8').trim().split('\n').length,
    /** Kills the latest far side, and refuses more until the file that it returns is removed. */
    switchOff() {
      writeFileSync(join(own, 'down'), '')
      process.kill(Number(readFileSync(join(own, 'pids'), 'utf8').trim().split('\n').at(-1)), 'SIGKILL')
      return join(own, 'down')
    },
  }
}
