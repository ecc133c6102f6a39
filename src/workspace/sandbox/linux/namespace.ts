import { spawn } from 'node:child_process'
import type { Socket } from 'node:net'
import { unavailable } from '../programs.ts'

/** A network namespace with only a loopback interface, and the process that keeps it in being. */
export interface Namespace {
  pid: number
  hasEnded(): boolean
  end(): void
}

/**
 * Starts one socat for each pair of addresses, waits until all listen, and stays until its input ends, which happens
 * however Belay dies. The kernel then kills them, as they are in a process namespace of their own.
 */
const KEEPER = `
socat=$1; shift
while [ $# -gt 0 ]; do
  "$socat" -d -d -t 60 "$1" "$2" 2>&1 | {
    while read -r line; do case $line in *' listening on '*) echo ready; exec cat >/dev/null ;; esac; last=$line; done
    echo "$last" >&2; kill $$
  } &
  shift 2
done
echo ready
read -r _`

const ADVICE =
  'It needs bubblewrap 0.5 or newer, and the right to make user namespaces, which containers and AppArmor may withhold.'

export function openNamespace(
  bwrap: string,
  socat: string,
  bridges: [string, string][],
  cwd: string,
): Promise<Namespace> {
  const isolation = [
    '--unshare-user',
    '--unshare-net',
    '--unshare-pid',
    '--die-with-parent',
    '--cap-add',
    'CAP_NET_BIND_SERVICE',
  ]
  // The mount of /proc is not needed here. It fails where that of a command would.
  const files = ['--dev-bind', '/', '/', '--proc', '/proc', '--chdir', cwd]
  const keeper = ['/bin/sh', '-c', KEEPER, 'belay-sandbox', socat, ...bridges.flat()]
  // It belongs to no call, so it has none of their markers.
  const child = spawn(bwrap, [...isolation, ...files, '--info-fd', '3', ...keeper], {
    cwd: '/',
    env: { PATH: '/usr/bin:/bin:/run/current-system/sw/bin' },
    detached: true,
    stdio: ['pipe', 'pipe', 'pipe', 'pipe'],
  })
  const pipes = child.stdio.map((pipe) => pipe as Socket)
  const texts = pipes.map(() => '')
  return new Promise((resolve, reject) => {
    child.on('error', ({ message }) => reject(unavailable(`${message}. ${ADVICE}`)))
    child.on('close', () => reject(unavailable(`${texts[2]?.trim()}. ${ADVICE}`)))
    const onText = (index: number, text: string): void => {
      texts[index] += text
      const pid = Number(/"child-pid": (\d+)\D/.exec(texts[3] ?? '')?.[1])
      if (!pid || texts[1] !== 'ready\n'.repeat(bridges.length + 1)) return
      for (const handle of [child, ...pipes]) handle.unref?.()
      resolve({
        pid,
        hasEnded: () => child.exitCode !== null || child.signalCode !== null,
        end: () => child.kill('SIGKILL'),
      })
    }
    for (const [index, pipe] of pipes.entries()) {
      pipe.on('error', () => {})
      if (index > 0) pipe.on('data', (chunk) => onText(index, String(chunk)))
    }
  })
}
