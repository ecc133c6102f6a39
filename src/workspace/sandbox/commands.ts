import { BelayError, messageOf } from '../../messages/index.ts'
import type { CommandEnd } from '../workspace.ts'
import type { Launch } from './confinement.ts'
import { Explainer } from './explain.ts'
import { statsAt } from './paths.ts'
import type { SandboxPolicy } from './policy.ts'
import { unavailable } from './programs.ts'
import { rulesOf } from './rules.ts'

export interface Confined extends Launch {
  /** Takes all of the command's output. */
  onOutput(text: string): void
  /** Call it when the command's processes are gone, or it has failed to start. */
  release(): void
  /** Releases, and adds what the sandbox refused. */
  finish(end: CommandEnd): CommandEnd
}

/** Sets up the sandbox for a bash script. Rejects with `sandbox-unavailable` if it cannot. */
export async function confine(
  policy: SandboxPolicy,
  { script, worktree }: { script: string; worktree: string },
  onOutput: (text: string) => void,
): Promise<Confined> {
  const { platform } = process
  if (platform !== 'linux' && platform !== 'darwin')
    throw unavailable('It needs Linux or macOS. On Windows, use WSL 2.')
  const { confineCommand } = await (platform === 'linux' ? import('./linux/bubblewrap.ts') : import('./seatbelt.ts'))
  const rules = await rulesOf(policy, worktree)
  if (!statsAt(rules.worktree)?.isDirectory())
    throw new BelayError('spawn-failed', `Could not start bash in ${worktree}, as there is no such folder.`)
  const explainer = new Explainer(onOutput)
  const cleanups: (() => void)[] = []
  const release = (): void => {
    for (const cleanup of cleanups.splice(0).reverse()) cleanup()
  }
  const defer = (cleanup: () => void): void => void cleanups.push(cleanup)
  const launch = await confineCommand({ policy, rules, script, observer: explainer, defer }).catch((error: unknown) => {
    release()
    throw error instanceof BelayError ? error : unavailable(messageOf(error))
  })
  return {
    ...launch,
    release,
    onOutput(text) {
      explainer.read(text)
      onOutput(text)
    },
    finish({ unprivileged, ...end }) {
      release()
      // Running it again without the write log would give it no privileges either.
      if (unprivileged) explainer.note('privilege')
      const refusals = explainer.sentences(policy, rules)
      // Bubblewrap stays for as long as anything that the command left running.
      const leftovers = end.leftovers.filter((name) => name !== 'bwrap')
      return { ...end, leftovers, ...(refusals.length > 0 && { refusals }) }
    },
  }
}
