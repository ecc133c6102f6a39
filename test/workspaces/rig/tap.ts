import { spawn } from 'node:child_process'
import { createInterface } from 'node:readline'
import { PassThrough } from 'node:stream'

/** From a tap's `onMessage`: this message is lost, and so is each later one on its connection. */
export const LOST = Symbol('lost')

/**
 * A `connect` option that runs `command`, and shows each message to `onMessage(line, from)`, where `from` is `near` or
 * `far`. That may return another line to deliver in its place. Each message then takes `delayMs` to arrive.
 */
export function tap([program, ...args], { onMessage = (_line, _from) => undefined, delayMs = 0 } = {}) {
  return () => {
    const child = spawn(program, args, { stdio: ['pipe', 'pipe', 'ignore'] })
    const [input, output] = [new PassThrough(), new PassThrough()]
    const later = (step) => (delayMs ? setTimeout(step, delayMs) : step())
    let isLost = false
    for (const [from, source, target] of [
      ['near', output, child.stdin],
      ['far', child.stdout, input],
    ]) {
      // An end that has gone cannot be written to. The other learns that from its own stream.
      target.on('error', () => {})
      source.on('close', () => later(() => target.end()))
      createInterface(source).on('line', (line) => {
        const delivered = isLost ? LOST : (onMessage(line, from) ?? line)
        if (delivered === LOST) isLost = true
        else later(() => target.write(`${delivered}\n`))
      })
    }
    return { input, output }
  }
}
