import type { SandboxPolicy } from '../policy.ts'

const LOOPBACK = /^(localhost|127\.0\.0\.1|\[::1\])(?::(\d+))?$/i

export function hostsOf({ network }: SandboxPolicy): readonly string[] {
  return typeof network === 'object' ? network : []
}

/** The listed ports of this machine, each with the host to connect to. */
export function loopbackPortsOf(policy: SandboxPolicy): Map<number, string> {
  const matches = hostsOf(policy).map((host) => LOOPBACK.exec(host) ?? [])
  return new Map(
    matches.flatMap(([, host, port]) => (host && port ? [[Number(port), host.replace(/[[\]]/g, '')]] : [])),
  )
}

/** Sends programs to the proxy on `port`. With none, it takes away the user's own proxy, which is out of reach. */
export function proxyEnvironment(policy: SandboxPolicy, port: number | undefined): NodeJS.ProcessEnv {
  const url = port === undefined ? undefined : `http://127.0.0.1:${port}`
  // Only the proxy leads to every port of this machine. Otherwise, loopback is where the sandbox's own servers are.
  const hasAllPorts = hostsOf(policy).some((host) => LOOPBACK.test(host) && !/:\d+$/.test(host))
  const direct = hasAllPorts ? '' : 'localhost,127.0.0.1,::1'
  return {
    ...{ HTTP_PROXY: url, HTTPS_PROXY: url, ALL_PROXY: url, NO_PROXY: direct },
    ...{ http_proxy: url, https_proxy: url, all_proxy: url, no_proxy: direct },
    ...{ npm_config_proxy: url, npm_config_https_proxy: url, npm_config_noproxy: direct },
  }
}
