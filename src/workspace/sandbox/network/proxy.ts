// The only way out to the listed hosts. The library's own manager has one policy for the whole process, so each sandbox
// puts a proxy together from its parts. They are not among its documented exports, which is why its version is pinned.

import type { Server } from 'node:http'
import { matchesDomainPatternWithPort } from '@anthropic-ai/sandbox-runtime/dist/sandbox/domain-pattern.js'
import { createHttpProxyServer } from '@anthropic-ai/sandbox-runtime/dist/sandbox/http-proxy.js'
import {
  canonicalizeHost,
  isValidHost,
  resolveParentProxy,
} from '@anthropic-ai/sandbox-runtime/dist/sandbox/parent-proxy.js'
import { createResolvedAddressGuard } from '@anthropic-ai/sandbox-runtime/dist/sandbox/resolved-address-guard.js'

/** A listed name that leads to this machine, or to a link-local address, is refused too. */
export function createProxy(hosts: readonly string[], onRefusal: (address: string) => void): Server {
  const parentProxy = resolveParentProxy()
  return createHttpProxyServer({
    filter(port, given) {
      const host = isValidHost(given) ? canonicalizeHost(given) : undefined
      const isListed = host !== undefined && hosts.some((pattern) => matchesDomainPatternWithPort(host, port, pattern))
      if (!isListed) onRefusal(`${host ?? 'an invalid host'}:${port}`)
      return isListed
    },
    lookupFor: createResolvedAddressGuard({ allowedDomains: [...hosts] }).lookupFor,
    ...(parentProxy && { parentProxy }),
  })
}
