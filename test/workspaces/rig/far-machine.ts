// Another machine, as far as files go: a real sshd in a mount namespace, with a disk that this process cannot see.
import { execFileSync, spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs'
import { createServer } from 'node:net'
import { tmpdir, userInfo } from 'node:os'
import { join, resolve } from 'node:path'
import { createInterface } from 'node:readline'
import { expect, onTestFinished } from 'vitest'
import { mentioning } from '../../processes/tree.ts'
import { NODE_FLAGS } from '../../support/node.ts'
import { startLink } from './link.ts'

const SSHD = '/usr/sbin/sshd'

/** A mount namespace takes root. */
export const HAS_FAR_MACHINE = existsSync(SSHD) && spawnSync('unshare', ['--mount', 'ssh', '-V']).status === 0

/** It lasts until the test ends, unless `defer` takes its clean-ups, which are to run last first. */
export async function startFarMachine(defer = onTestFinished) {
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'belay-test-')))
  defer(() => rmSync(scratch, { recursive: true }))
  const [etc, disk, port] = [join(scratch, 'etc'), join(scratch, 'disk'), await freePort()]
  for (const folder of [etc, disk]) mkdirSync(folder)
  const link = await startLink(port, defer)
  configure(etc, { port, linkPort: link.port, home: join(disk, 'home') })
  const boot = `mount -t tmpfs far "$1"; mkdir "$1/app" "$1/home"; mount -t tmpfs run /run; mkdir /run/sshd; exec ${SSHD} -Def "$2"`
  const sshd = spawn('unshare', ['--mount', 'sh', '-ec', boot, 'sh', disk, join(etc, 'sshd_config')], {
    stdio: ['ignore', 'ignore', 'pipe'],
  })
  const [root, dataDir] = [join(disk, 'app'), join(disk, 'data')]
  /** The process ids of the far ends that run now. Unlike those of ssh, their arguments are separate words. */
  const farEnds = () => mentioning(`workspace\0--root\0${root}\0`).map(Number)
  defer(() => {
    for (const pid of farEnds()) spawnSync('kill', ['-KILL', String(pid)])
    sshd.kill()
  })
  const [line] = await once(createInterface(sshd.stderr), 'line')
  expect(line).toContain('Server listening')
  expect(readdirSync(disk)).toEqual([])

  const program = [process.execPath, ...NODE_FLAGS, resolve('dist/cli/bin.js')].map((word) => `'${word}'`).join(' ')
  const ssh = ['ssh', '-F', join(etc, 'ssh_config'), 'far']
  return {
    ...{ link, disk, root, dataDir, farEnds, ssh },
    command: [...ssh, `exec ${program} workspace --root ${root} --data-dir ${dataDir}`],
    /** The name by which the test, and only the test, reaches a far path. */
    reach: (path) => `/proc/${sshd.pid}/root${path}`,
    /** What to put before a command, to run it there. */
    enter: ['nsenter', '--mount', `--target=${sshd.pid}`],
  }
}

function configure(etc, { port, linkPort, home }) {
  for (const key of ['host', 'user'])
    execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', join(etc, key)])
  const files = {
    known_hosts: `far ${readFileSync(join(etc, 'host.pub'), 'utf8')}`,
    sshd_config: `
      ListenAddress 127.0.0.1:${port}
      HostKey ${etc}/host
      AuthorizedKeysFile ${etc}/user.pub
      AuthenticationMethods publickey
      PidFile none
      StrictModes no
      PermitUserRC no
      DisableForwarding yes
      SetEnv HOME=${home}`,
    ssh_config: `
      HostName 127.0.0.1
      Port ${linkPort}
      User ${userInfo().username}
      HostKeyAlias far
      UserKnownHostsFile ${etc}/known_hosts
      GlobalKnownHostsFile none
      StrictHostKeyChecking yes
      IdentityFile ${etc}/user
      IdentitiesOnly yes
      IdentityAgent none
      KexAlgorithms curve25519-sha256
      BatchMode yes`,
  }
  for (const [name, text] of Object.entries(files)) writeFileSync(join(etc, name), `${text}\n`)
}

async function freePort() {
  const server = createServer()
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const { port } = server.address()
  await once(server.close(), 'close')
  return port
}
