import { readFileSync } from 'node:fs'
import { createRelay, serve } from '../network/relay.ts'
import { attempt } from '../paths.ts'

const RETRY_MS = 200
/** As the kernel's table has it. */
const IPV6_LOOPBACK = '00000000000000000000000001000000'

export interface Port {
  port: number
  /** The Unix socket that leads to the port inside the sandbox, by each version of IP. */
  pathOf(family: 4 | 6): string
  /** A process in the sandbox's network. */
  pid: number
  /** Called once, if a server inside listens on the port while something else has it on this machine. */
  onTaken(): void
}

/** Leads a loopback port of this machine into the sandbox, as soon as it is free. Resolves with a function that ends this. */
export async function publish({ port, pathOf, pid, onTaken }: Port): Promise<() => void> {
  let close: (() => void) | undefined
  let timer: NodeJS.Timeout | undefined
  let [isEnded, hasTold] = [false, false]
  // A server that listens on `localhost` may have taken only its IPv6 address.
  const inside = (): { path: string } => ({ path: pathOf(isListening(pid, port, 'tcp6', IPV6_LOOPBACK) ? 6 : 4) })
  const tryToListen = async (): Promise<void> => {
    close = await serve(createRelay(inside), { host: '127.0.0.1', port }).catch(() => undefined)
    if (isEnded) return close?.()
    if (close) return
    timer = setTimeout(tryToListen, RETRY_MS).unref()
    if (hasTold || !['tcp', 'tcp6'].some((table) => isListening(pid, port, table))) return
    hasTold = true
    onTaken()
  }
  await tryToListen()
  return () => {
    isEnded = true
    clearTimeout(timer)
    close?.()
  }
}

function isListening(pid: number, port: number, table: string, address = ''): boolean {
  const listener = new RegExp(`${address}:${port.toString(16).padStart(4, '0')} 0+:0000 0A `, 'i')
  return listener.test(attempt(() => readFileSync(`/proc/${pid}/net/${table}`, 'latin1')) ?? '')
}
