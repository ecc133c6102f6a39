// The library's own wrapper is not used here. It guards files in the folder that Belay was started in, and not in the
// worktree, leaves placeholder files there after a crash, and turns a stop's SIGTERM into SIGKILL.

import { mkdirSync, readlinkSync, writeFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { basename, dirname, join, resolve } from 'node:path'
import { keyOf, type Launch, type Request } from '../confinement.ts'
import { foldersAbove, isWithin, real, statsAt } from '../paths.ts'
import type { SandboxPolicy } from '../policy.ts'
import { programFor } from '../programs.ts'
import { accessTo, type Reach, type Rules } from '../rules.ts'
import { holdScratch } from '../scratch.ts'
import { type Held, Shared } from '../shared.ts'
import { seccompFilter } from './filter.ts'
import { type Protection, prepareMounts, protectionOf, rootsOf, viewOf } from './mounts.ts'
import { type Network, openNetwork } from './network.ts'
import { canBeMade, holdPlaceholder, needsPlaceholder } from './placeholders.ts'
import { setTripwires } from './tripwires.ts'

const networks = new Shared<Network>(60_000)

/**
 * There is no `--die-with-parent` or `--new-session`, so the command stays in its process group and gets its grace time.
 * It has no terminal to misuse. The first process of its namespace is in that group too, and takes all others with it.
 */
const ISOLATION = ['--unshare-user', '--unshare-pid', '--unshare-ipc', '--unshare-uts', '--cap-drop', 'ALL']
const WITH_FILTER = 'exec "$@" 9<"$0"'
const MAX_LINKS = 40

export async function confineCommand({ policy, rules, script, observer, defer }: Request): Promise<Launch> {
  const { worktree, writable } = rules
  const bwrap = programFor('bwrap', writable)
  const scratch = await holdScratch(keyOf(policy, worktree), prepare)
  defer(scratch.release)
  // A policy with an open network does not enter this one. Making it has shown that namespaces work here.
  const network = await networks.hold(keyOf(policy, worktree), () => openNetwork(policy, writable))
  defer(network.release)
  defer(await network.value.join(observer))
  const enter =
    policy.network === true
      ? []
      : [programFor('nsenter', writable), `--target=${network.value.pid}`, '--user', '--net', '--preserve-credentials']

  for (const path of rootsOf(rules)) if (!statsAt(path)) mkdirSync(path, { recursive: true })
  const protection = sortGuarded(rules)
  for (const path of protection.placeholders) defer(holdPlaceholder(path))
  defer(setTripwires(protection.watched, observer.onRefusal))
  const folder = scratch.value.path
  const sandbox = [
    ...[bwrap, '--unshare-user', ...viewOf(rules, protection.placeholders, folder), ...runInside(bwrap)],
    ...[...ISOLATION, ...protectionOf(rules, protection), '--seccomp', '9', '--chdir', worktree],
  ]
  return {
    program: '/bin/sh',
    args: ['-c', WITH_FILTER, join(folder, 'filter'), ...enter, ...sandbox, 'bash', '-c', '--', script],
    env: { ...network.value.env, ...temporaryEnvironment(rules) },
  }
}

/** Hides the same paths from one of Belay's own programs, which only reads. */
export async function confineReader(policy: SandboxPolicy, reach: Reach, program: string): Promise<Held<Launch>> {
  const bwrap = programFor('bwrap', reach.writable)
  const { value: scratch, release } = await holdScratch(keyOf(policy, reach.worktree), prepare)
  const view = viewOf(reach, [], scratch.path)
  const args = [
    ...ISOLATION,
    '--die-with-parent',
    ...view,
    '--proc',
    '/proc',
    '--chdir',
    reach.worktree,
    ...runInside(program),
  ]
  return { value: { program: bwrap, args }, release }
}

/** The last arguments for bubblewrap. The program may be installed in a folder that is hidden. */
function runInside(program: string): string[] {
  const inside = `/dev/${basename(program)}`
  return ['--ro-bind', program, inside, inside]
}

/** npm fails if it cannot write its cache, so it gets a private one, unless the policy opens its own. */
function temporaryEnvironment(reach: Reach): NodeJS.ProcessEnv {
  const cache = real(process.env.npm_config_cache ?? join(homedir(), '.npm'))
  return { TMPDIR: '/tmp', ...(accessTo(cache, reach) !== 'write' && { npm_config_cache: '/tmp/.npm' }) }
}

function prepare(scratch: string): void {
  writeFileSync(join(scratch, 'filter'), seccompFilter())
  prepareMounts(scratch)
}

/** Sorts the guarded paths by what can protect each: a mount, a mount on a placeholder, or only a watch. */
function sortGuarded(rules: Rules): Protection {
  const isOpen = (path: string): boolean => accessTo(path, rules) === 'write'
  const traces = rules.guarded.map(trace)
  const targets = [...new Set(traces.map(({ target }) => firstMissing(target)))].filter(isOpen)
  const isCovered = (path: string): boolean => targets.some((other) => other !== path && isWithin(other, path))
  const mounted = targets.filter((path) => !isCovered(path) && (statsAt(path) || canBeMade(path)))
  const placeholders = mounted.filter(needsPlaceholder)
  const readOnly = mounted.filter((path) => !placeholders.includes(path))
  const loose = [...traces.flatMap(({ links }) => links), ...rules.absent.map(real)]
  const watched = [...new Set(loose)].filter((path) => isOpen(path) && !isCovered(path))
  return { readOnly, placeholders, watched }
}

/** Where a path leads, even if nothing is there, and the links on the way. */
function trace(path: string): { target: string; links: string[] } {
  const links: string[] = []
  let target = path
  while (links.length < MAX_LINKS) {
    const link = [target, ...foldersAbove(target)].reverse().find((part) => statsAt(part)?.isSymbolicLink())
    if (link === undefined) break
    links.push(link)
    target = join(resolve(dirname(link), readlinkSync(link)), target.slice(link.length))
  }
  return { target, links }
}

/** The path itself, or the outermost thing on the way to it that is missing or is no folder. */
function firstMissing(path: string): string {
  return (
    foldersAbove(path)
      .reverse()
      .find((folder) => !statsAt(folder)?.isDirectory()) ?? path
  )
}
