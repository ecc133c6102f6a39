import { namesIn, readTextOrEmpty } from '../../files.ts'
import { targetOf } from '../formats/refs.ts'
import type { Location } from './location.ts'

/** The branches that the repository's other worktrees have checked out, or are rebasing or bisecting. */
export function branchesHeldElsewhere({ gitDir, commonDir }: Location, leaving?: ReadonlySet<string>): Set<string> {
  const linked = namesIn(`${commonDir}/worktrees`).map((name) => `${commonDir}/worktrees/${name}`)
  const isBare = /^\s*bare\s*=\s*true/m.test(readTextOrEmpty(`${commonDir}/config`))
  const others = [...(isBare ? [] : [commonDir]), ...linked].filter((other) => other !== gitDir && !leaving?.has(other))
  return new Set(
    others.flatMap((other) => {
      const textOf = (name: string): string => readTextOrEmpty(`${other}/${name}`).trim()
      const rebased = [textOf('rebase-merge/head-name'), textOf('rebase-apply/head-name')]
      return [targetOf(textOf('HEAD')) ?? '', ...rebased, `refs/heads/${textOf('BISECT_START')}`]
    }),
  )
}
