// The kernel refuses an access with an ordinary error, and tells nobody else. So the output is searched for those errors,
// and the model is told the rule that may lie behind each.

import type { Observer } from './confinement.ts'
import { hostsOf, loopbackPortsOf } from './network/hosts.ts'
import { statsAt } from './paths.ts'
import type { SandboxPolicy } from './policy.ts'
import type { Reach } from './rules.ts'
import { sandboxesFolder } from './scratch.ts'

const SIGNS = {
  setup: /^(bwrap|nsenter): /m,
  write:
    /read-only file system|\bEROFS\b|resource busy|\bEBUSY\b|\.mcp\.json.{0,3} is a directory|EISDIR.*\.mcp\.json/i,
  read: /permission denied|\bEACCES\b/i,
  network:
    /network is unreachable|(could not|couldn't|unable to) (resolve|connect)|failed to connect|failure in name resolution|connection refused|fetch failed|\b(ENETUNREACH|EAI_AGAIN|ENOTFOUND|ECONNREFUSED)\b/i,
  occupied: /(is not|isn't|must be)( an)? empty|non-empty|files that could conflict/i,
  privilege: /operation not permitted|\bEPERM\b|no new privileges|^sudo: /im,
}

type Sign = keyof typeof SIGNS

/** Enough to find a sign that is split between two pieces of output. */
const OVERLAP = 80
const MAX_NAMED = 20

export const PROTECTED = "Git's hooks and config, .belay and .mcp.json are protected, since they run outside it later."

/** Collects what the sandbox refused one command. */
export class Explainer implements Observer {
  readonly onOutput: (text: string) => void
  readonly #signs = new Set<Sign>()
  readonly #hosts = new Set<string>()
  readonly #refusals = new Set<string>()
  #tail = ''

  constructor(onOutput: (text: string) => void) {
    this.onOutput = onOutput
  }

  readonly onBlockedHost = (address: string): void => {
    if (this.#hosts.size < MAX_NAMED) this.#hosts.add(address)
  }

  readonly onRefusal = (sentence: string): void => {
    if (this.#refusals.size < MAX_NAMED) this.#refusals.add(sentence)
  }

  read(output: string): void {
    const text = this.#tail + output
    for (const sign of Object.keys(SIGNS) as Sign[])
      if (!this.#signs.has(sign) && SIGNS[sign].test(text)) this.#signs.add(sign)
    this.#tail = text.slice(-OVERLAP)
  }

  note(sign: Sign): void {
    this.#signs.add(sign)
  }

  sentences(policy: SandboxPolicy, { writable, hidden }: Reach): string[] {
    const hosts = hostsOf(policy)
    const way = hosts.length > loopbackPortsOf(policy).size ? ' A program must use the proxy in HTTPS_PROXY.' : ''
    const reach = hosts.length > 0 ? `It reaches only ${listOf(hosts)}.${way}` : 'It has no network.'
    const closed = hidden.filter((path) => path !== sandboxesFolder() && statsAt(path))
    const rules: Record<Sign, string | false> = {
      setup: 'If the sandbox could not be set up, as the output may say, the command did not run.',
      write: `The sandbox lets commands write only in ${listOf([...writable, '$TMPDIR'])}. ${PROTECTED}`,
      read: closed.length > 0 && `The sandbox hides ${listOf(closed)}.`,
      network: policy.network !== true && this.#hosts.size === 0 && `The sandbox has its own localhost. ${reach}`,
      occupied:
        'The sandbox keeps .belay and .mcp.json in the worktree, so that is never empty. ' +
        'A program that needs an empty folder can run in a new subfolder, whose files you then move up.',
      privilege: 'The sandbox allows no Unix sockets, mounts, sudo or other privileges.',
    }
    const blocked =
      this.#hosts.size > 0 ? [`The sandbox refused a connection to ${listOf([...this.#hosts])}. ${reach}`] : []
    return [...this.#refusals, ...blocked, ...[...this.#signs].flatMap((sign) => rules[sign] || [])]
  }
}

function listOf(items: readonly string[]): string {
  const more = items.length - MAX_NAMED
  return items.slice(0, MAX_NAMED).join(', ') + (more > 0 ? ` and ${more} more` : '')
}
