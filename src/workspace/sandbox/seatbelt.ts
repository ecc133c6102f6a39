// The sandbox on macOS. The library writes the Seatbelt profile, which needs no mounts and so no placeholders.

import type { AddressInfo } from 'node:net'
import { wrapCommandWithSandboxMacOS } from '@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js'
import { getDefaultWritePaths } from '@anthropic-ai/sandbox-runtime/dist/sandbox/sandbox-utils.js'
import { keyOf, type Launch, type Request } from './confinement.ts'
import { hostsOf } from './network/hosts.ts'
import { createProxy } from './network/proxy.ts'
import { serve } from './network/relay.ts'
import { isWithin, real } from './paths.ts'
import { unavailable } from './programs.ts'
import { holdScratch } from './scratch.ts'

/** The library sets a TMPDIR of its own. It is on the script's first line, so that line numbers stay right. */
const OWN_TMPDIR = 'export TMPDIR="$BELAY_TMPDIR"; '

export async function confineCommand({ policy, rules, script, observer, defer }: Request): Promise<Launch> {
  const { worktree, writable, hidden, guarded, absent } = rules
  const around = hidden.find((folder) => writable.some((path) => isWithin(folder, path)))
  if (around) throw unavailable(`On macOS, nothing can be writable inside a hidden folder, as it is in ${around}.`)
  const pattern = [...writable, ...hidden, ...guarded].find((path) => /[*?[\]]/.test(path))
  if (pattern) throw unavailable(`On macOS, the path ${pattern} would be taken for a pattern. Rename it.`)

  const { value: scratch, release } = await holdScratch(keyOf(policy, worktree))
  defer(release)
  const hosts = hostsOf(policy)
  const proxy = hosts.length > 0 ? createProxy(hosts, observer.onBlockedHost) : undefined
  if (proxy) defer(await serve(proxy, { host: '127.0.0.1', port: 0 }))
  const devices = getDefaultWritePaths().filter((path) => path.startsWith('/dev/'))
  const closed = [...guarded, ...absent, ...hidden.filter((folder) => !isWithin(folder, scratch.path))]
  const command = wrapCommandWithSandboxMacOS({
    command: OWN_TMPDIR + script,
    needsNetworkRestriction: policy.network !== true,
    ...(proxy && { httpProxyPort: (proxy.address() as AddressInfo).port }),
    allowLocalBinding: Boolean(policy.ports?.length),
    readConfig: { denyOnly: hidden, allowWithinDeny: [scratch.path] },
    writeConfig: {
      allowOnly: [...writable, scratch.path, ...devices],
      denyWithinAllow: [...new Set([...closed, ...closed.map(real)])],
    },
    binShell: '/bin/bash',
  })
  const env = { BELAY_TMPDIR: scratch.path, npm_config_cache: `${scratch.path}/.npm` }
  return { program: '/bin/sh', args: ['-c', `exec ${command}`], env }
}
