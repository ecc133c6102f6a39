import { execFileSync, spawnSync } from 'node:child_process'
import { mkdirSync, mkdtempSync, rmdirSync, rmSync, statfsSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { onTestFinished } from 'vitest'
import { USER } from './host.ts'
import { userDir } from './project.ts'

export function canMount(): boolean {
  if (!USER || process.platform !== 'linux') return false
  const folder = mkdtempSync(join(tmpdir(), 'belay-test-'))
  const { status } = spawnSync('sh', ['-c', 'mount -t tmpfs tmpfs "$0" && umount "$0"', folder])
  rmdirSync(folder)
  return status === 0
}

/** A disk of 4 MB. `fill` leaves `room` bytes of it free. */
export function smallDisk() {
  const root = join(userDir(), 'disk')
  mkdirSync(root)
  execFileSync('mount', ['-t', 'tmpfs', '-o', `size=4m,mode=755,uid=${USER},gid=${USER}`, 'tmpfs', root])
  onTestFinished(() => void execFileSync('umount', ['--lazy', root]))
  const free = () => rmSync(join(root, 'filler'), { force: true })
  function fill(room: number) {
    free()
    const { bavail, bsize } = statfsSync(root)
    writeFileSync(join(root, 'filler'), Buffer.alloc(Math.max(bavail * bsize - room, 0)))
  }
  return { root, fill, free }
}
