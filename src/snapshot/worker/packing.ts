import { existsSync, rmSync } from 'node:fs'
import { codeOf } from '../errors.ts'
import { collectGitObjects } from '../git-state/objects/collect.ts'
import type { DiskUse } from '../port.ts'
import { collectGarbage } from '../repository/gc.ts'
import { plansOf, type Repository } from '../repository/repository.ts'
import { Trash } from '../repository/trash.ts'
import { logsOf } from '../write-log/format.ts'

export function gc(repository: Repository): DiskUse {
  if (!existsSync(repository.path)) return { before: 0, after: 0 }
  const isRepaired = repository.hasDamagedHead()
  repository.use(() => Trash.expire(repository))
  return { ...collectGarbage(repository, collectGitObjects), ...(isRepaired && { repaired: [repository.path] }) }
}

/** Lets go of all that is kept for `owner`, and packs the store. */
export function release(repository: Repository, owner: string): void {
  if (!existsSync(repository.path)) return
  const letGo = (): void => {
    Trash.of(repository, owner).remove()
    rmSync(logsOf(repository.path, owner), { recursive: true, force: true })
    for (const each of [owner, plansOf(owner)]) repository.release(each)
  }
  try {
    repository.use(letGo)
  } catch (error) {
    // Nobody will ask again for a session that has been deleted. This way, a later gc frees the disk.
    if (codeOf(error) === 'snapshot-busy') letGo()
    throw error
  }
  gc(repository)
}
