import { readFileSync } from 'node:fs'
import { attempt } from '../paths.ts'
import { createRelay, serve } from './relay.ts'

const RETRY_MS = 200

export interface Port {
  port: number
  /** The Unix socket that leads to the port inside the sandbox. */
  path: string
  /** A process in the sandbox's network. */
  pid: number
  /** Called once, if a server inside listens on the port while something else has it on this machine. */
  onTaken(): void
}

/** Leads a loopback port of this machine into the sandbox, as soon as it is free. Resolves with a function that ends this. */
export async function publish({ port, path, pid, onTaken }: Port): Promise<() => void> {
  let close: (() => void) | undefined
  let timer: NodeJS.Timeout | undefined
  let [isEnded, hasTold] = [false, false]
  const tryToListen = async (): Promise<void> => {
    close = await serve(createRelay({ path }), { host: '127.0.0.1', port }).catch(() => undefined)
    if (isEnded) return close?.()
    if (close) return
    timer = setTimeout(tryToListen, RETRY_MS).unref()
    if (hasTold || !isListening(pid, port)) return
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

function isListening(pid: number, port: number): boolean {
  const listener = new RegExp(`:${port.toString(16).padStart(4, '0')} 0+:0000 0A `, 'i')
  return ['tcp', 'tcp6'].some((table) =>
    attempt(() => listener.test(readFileSync(`/proc/${pid}/net/${table}`, 'latin1'))),
  )
}
