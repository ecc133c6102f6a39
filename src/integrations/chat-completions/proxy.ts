import type { Agent } from 'node:http'
import { getProxyForUrl } from 'proxy-from-env'

const LOOPBACK = /^((.+\.)?localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1\])$/

/** One for each proxy and protocol, so that connections are used again. */
const agents = new Map<string, Promise<Agent>>()

/** The HTTP proxy that the environment names for an address. A proxy cannot reach this machine's own servers. */
export function proxyFor(url: URL): URL | undefined {
  const named = LOOPBACK.test(url.hostname) ? '' : getProxyForUrl(url.href)
  return /^https?:/i.test(named) && URL.canParse(named) ? new URL(named) : undefined
}

export function agentThrough(proxy: URL, { protocol }: URL): Promise<Agent> {
  const key = `${protocol} ${proxy.href}`
  const agent = agents.get(key) ?? createAgent(proxy, protocol)
  agents.set(key, agent)
  return agent
}

async function createAgent(proxy: URL, protocol: string): Promise<Agent> {
  if (protocol === 'https:') return new (await import('https-proxy-agent')).HttpsProxyAgent(proxy, { keepAlive: true })
  return new (await import('http-proxy-agent')).HttpProxyAgent(proxy, { keepAlive: true })
}
