// A shell command with eight kinds of descendant, and the means to find and end them. Linux only.
import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'

export const KINDS = ['plain', 'background', 'nohup', 'trap', 'double-fork', 'setsid', 'node-detached', 'daemon']

/** Every descendant exits by itself after this long. */
export const LIFETIME_S = 28

// Each descendant records its own /proc stat line (pid and start time), then only sleeps.
const LEAF = `cat /proc/$$/stat > "\${0%/*}/$1.stat"; exec sleep ${LIFETIME_S}`

const TREE = `leaf="\${0%/*}/leaf.sh"
sh "$leaf" background &
nohup sh "$leaf" nohup >/dev/null 2>&1 &
(trap '' TERM; exec sh "$leaf" trap) &
(sh "$leaf" double-fork &)
setsid sh "$leaf" setsid &
"$1" -e 'child_process.spawn("sh", [process.argv[1], "node-detached"], { detached: true, stdio: "ignore" }).unref()' "$leaf"
(cd / && setsid sh -c 'sh "$0" daemon &' "$leaf" </dev/null >/dev/null 2>&1 &)
sh "$leaf" plain
exit 0
`

const quote = (word: string) => `'${word.replaceAll("'", `'\\''`)}'`

function readStat(path: string) {
  try {
    const line = readFileSync(path, 'utf8')
    const fields = line.slice(line.lastIndexOf(')') + 2).split(' ')
    return line ? { pid: parseInt(line, 10), state: fields[0], startTime: fields[19] } : undefined
  } catch {
    return undefined
  }
}

export function createTree() {
  const dir = mkdtempSync(join(tmpdir(), 'tree-'))
  writeFileSync(join(dir, 'leaf.sh'), LEAF)
  writeFileSync(join(dir, 'tree.sh'), TREE)

  /** The pid of a descendant that is running now: not a zombie, and not a reused pid. */
  function livePid(kind: string) {
    const recorded = readStat(join(dir, `${kind}.stat`))
    const current = recorded && readStat(`/proc/${recorded.pid}/stat`)
    return current && current.startTime === recorded.startTime && current.state !== 'Z' ? current.pid : undefined
  }

  function kill(kind: string) {
    const pid = livePid(kind)
    try {
      if (pid) process.kill(pid, 'SIGKILL')
    } catch {
      // It exited in the meantime.
    }
  }

  return {
    command: `sh ${quote(join(dir, 'tree.sh'))} ${quote(process.execPath)}`,
    alive: () => KINDS.filter(livePid),
    cleanUp: () => KINDS.forEach(kill),
  }
}
