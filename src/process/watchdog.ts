import { spawn } from 'node:child_process'
import { Socket } from 'node:net'
import type { Writable } from 'node:stream'
import { detached } from '../scope/index.ts'
import { HAS_GROUPS } from './kill.ts'
import { markerOf } from './marker.ts'

/** Carried by every process that this Belay process starts. */
export const PARENT_MARKER: string = markerOf()

/**
 * Keeps the list of live groups until its input ends, which happens however the Belay process dies. It then sends
 * SIGTERM, allows half a second, and sends SIGKILL until three scans in a row find nothing. Last, it removes
 * the folders that it was told of.
 * It is a shell script because a second Node would take thirty times the memory, and need a file that bundlers lose.
 */
const SCRIPT = `
trap '' HUP INT TERM
marker=$1 groups=' ' folders=' '
while read -r change group path; do
  case $change in
    +) groups="$groups$group " ;;
    -) groups="\${groups%% $group *} \${groups#* $group }" ;;
    f) folders="$folders$group "; eval "$group=\\$path" ;;
    x) folders="\${folders%% $group *} \${folders#* $group }"; unset "$group" ;;
  esac
done

sweep() {
  live= found=
  for group in $groups; do kill -"$1" "-$group" && live="$live $group"; done
  groups=$live
  for file in $(grep -lsF "$marker=" /proc/[0-9]*/environ); do
    pid=\${file#/proc/} found=1
    pid=\${pid%/*}
    read -r stat < "/proc/$pid/stat" || continue
    set -- "$1" \${stat##*) }
    case "$groups " in *" $4 "*) continue ;; esac
    if kill -"$1" "-$pid"; then groups="$groups $pid"; else kill -"$1" "$pid"; fi
  done
  [ -n "$groups$found" ]
}

sweep TERM
tries=0
while [ $((tries += 1)) -le 10 ] && sweep 0; do sleep 0.05; done
tries=0 clean=0
while [ $((tries += 1)) -le 100 ] && [ $clean -lt 3 ]; do
  if sweep KILL; then clean=0; else clean=$((clean + 1)); fi
  groups=
  sleep 0.01
done

for name in $folders; do
  eval "path=\\$$name"
  path=$(printf %b "$path")
  case $name in
    empty*) rmdir "$path" "\${path%/*}" ;;
    tree*) chmod -R u+rwx "$path"; rm -rf "$path" ;;
  esac
done
`

const groups = new Set<number>()
/** The line that told the watchdog of each folder. */
const folders = new Set<string>()
let folderCount = 0
let input: Writable | undefined

/** Starts the watchdog unless it runs. Call it before a spawn, so that the new process is never unwatched. */
export function ensureWatchdog(): void {
  if (HAS_GROUPS) input ??= detached(start)
}

/** Has the watchdog kill a group if the Belay process dies. Returns a function that cancels this. */
export function watchGroup(group: number): () => void {
  if (!groups.has(group)) input?.write(`+ ${group}\n`)
  groups.add(group)
  return () => {
    if (groups.delete(group)) input?.write(`- ${group}\n`)
  }
}

/**
 * Has the watchdog remove a folder when the Belay process ends, after the kill. A `tree` goes with all that is in it. An
 * `empty` one goes only if it is empty, and so does the folder above it. Returns a function that cancels this.
 */
export function removeAtDeath(folder: string, kind: 'tree' | 'empty'): () => void {
  ensureWatchdog()
  const name = `${kind}${++folderCount}`
  const escaped = [...Buffer.from(folder)].map((byte) => `\\0${byte.toString(8).padStart(3, '0')}`).join('')
  const line = `f ${name} ${escaped}\n`
  folders.add(line)
  input?.write(line)
  return () => {
    if (folders.delete(line)) input?.write(`x ${name}\n`)
  }
}

function start(): Writable | undefined {
  // Its own session keeps signals to Belay's process group from reaching it. It carries no markers, so it also survives
  // when an outer Belay process kills this one.
  const child = spawn('/bin/sh', ['-c', SCRIPT, 'belay-watchdog', PARENT_MARKER], {
    cwd: '/',
    env: { PATH: `/usr/bin:/bin:${process.env.PATH}`, LC_ALL: 'C' },
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  })
  // Where it cannot start, the next spawn tries again.
  child.on('error', () => {}).unref()
  if (child.pid === undefined) return undefined
  child.once('exit', (_, signal) => {
    input = undefined
    if (signal && groups.size + folders.size > 0) ensureWatchdog()
  })
  const pipe = child.stdin.on('error', () => {})
  // In Bun, the pipe is no socket, and does not keep the process alive.
  if (pipe instanceof Socket) pipe.unref()
  for (const group of groups) pipe.write(`+ ${group}\n`)
  for (const line of folders) pipe.write(line)
  return pipe
}
