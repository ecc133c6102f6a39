import { join } from 'node:path'
import { detached } from '../../../scope/index.ts'
import type { Observer } from '../confinement.ts'
import { hostsOf, loopbackPortsOf, proxyEnvironment } from '../network/hosts.ts'
import { createRelay, serve } from '../network/relay.ts'
import type { SandboxPolicy } from '../policy.ts'
import { programFor } from '../programs.ts'
import { makeScratch } from '../scratch.ts'
import { openNamespace } from './namespace.ts'
import { publish } from './ports.ts'

/** The network of one sandbox. Its commands share it, so that one can reach a server that another started. */
export interface Network {
  /** A process whose namespaces a command enters. */
  pid: number
  env: NodeJS.ProcessEnv
  /** Counts a command in, until the function that it resolves with is called. Ports are open while there is any. */
  join(observer: Observer): Promise<() => void>
  isBroken(): boolean
  close(): void
}

const FIRST_PROXY_PORT = 3128

/** Each way in or out is a socat inside, and a server of Belay's outside, with a Unix socket between them. */
export async function openNetwork(policy: SandboxPolicy, writable: readonly string[]): Promise<Network> {
  const isOpen = policy.network === true
  const [hosts, exits] = [hostsOf(policy), loopbackPortsOf(policy)]
  const ports = isOpen ? [] : [...new Set(policy.ports)].filter((port) => !exits.has(port))
  const bwrap = programFor('bwrap', writable)
  const socat = hosts.length + ports.length > 0 ? programFor('socat', writable) : ''
  let proxyPort = FIRST_PROXY_PORT
  while (exits.has(proxyPort) || ports.includes(proxyPort)) proxyPort++

  const observers = new Set<Observer>()
  const scratch = makeScratch()
  const closers: (() => unknown)[] = [scratch.close]
  const close = (): void => {
    for (const closer of closers.splice(0).reverse()) closer()
  }
  const socketOf = (name: number | string): string => join(scratch.path, `${name}.sock`)
  try {
    const servers = new Map([...exits].map(([port, host]) => [port, createRelay(() => ({ host, port }))]))
    if (hosts.length > 0) {
      const { createProxy } = await import('../network/proxy.ts')
      const onRefusal = (address: string): void => {
        for (const observer of observers) observer.onBlockedHost(address)
      }
      servers.set(proxyPort, createProxy(hosts, onRefusal))
    }
    for (const [port, server] of servers) closers.push(await serve(server, { path: socketOf(port) }))
    const bridges = [
      ...[...servers.keys()].map((port): [string, string] => [
        `TCP4-LISTEN:${port},bind=127.0.0.1,fork,backlog=512,nodelay`,
        `UNIX-CONNECT:${port}.sock`,
      ]),
      ...ports.flatMap((port): [string, string][] => [
        [`UNIX-LISTEN:${port}-4.sock,fork,backlog=512`, `TCP4:127.0.0.1:${port},nodelay`],
        [`UNIX-LISTEN:${port}-6.sock,fork,backlog=512`, `TCP6:[::1]:${port},nodelay`],
      ]),
    ]
    const { pid, hasEnded, end } = await openNamespace(bwrap, socat, bridges, scratch.path)
    closers.push(end)

    const onTaken = (port: number): void => {
      const text = `[Another program has port ${port} on this machine. Until it is free, only sandboxed commands reach this server.]\n`
      for (const observer of observers) observer.onOutput(text)
    }
    const publishAll = (): Promise<(() => void)[]> =>
      Promise.all(
        ports.map((port) =>
          publish({ port, pathOf: (family) => socketOf(`${port}-${family}`), pid, onTaken: () => onTaken(port) }),
        ),
      )
    let published: Promise<(() => void)[]> | undefined
    return {
      pid,
      env: isOpen ? {} : proxyEnvironment(policy, hosts.length > 0 ? proxyPort : undefined),
      async join(observer) {
        observers.add(observer)
        published ??= detached(publishAll)
        const unpublishers = await published
        return () => {
          observers.delete(observer)
          if (observers.size > 0) return
          published = undefined
          for (const unpublish of unpublishers) unpublish()
        }
      },
      isBroken: () => hasEnded() || scratch.isBroken(),
      close,
    }
  } catch (error) {
    close()
    throw error
  }
}
