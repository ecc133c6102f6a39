import { once } from 'node:events'
import { connect, createServer } from 'node:net'

/** A loopback proxy in front of `port`, which fails as a network does. */
export async function startLink(port, defer) {
  const open = new Set()
  let isDown = false
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (near) => {
    if (isDown) return near.destroy()
    const far = connect({ port, host: '127.0.0.1', allowHalfOpen: true, noDelay: true })
    /** While the connection is frozen, `held` has all that happened on it, its end included. */
    const connection = { sockets: [near, far], held: undefined }
    const pass = (step) => (connection.held ? connection.held.push(step) : step())
    open.add(connection)
    for (const [from, to] of [connection.sockets, [far, near]]) {
      from.on('data', (chunk) => pass(() => to.write(chunk)))
      from.on('end', () => pass(() => to.end()))
      from.on('error', () => pass(() => to.destroy()))
    }
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')

  function cut() {
    for (const { sockets } of open) for (const socket of sockets) socket.destroy()
    open.clear()
  }
  defer(() => {
    cut()
    server.close()
  })
  return {
    port: server.address().port,
    /** Closes the connections that are open. New ones work. */
    cut,
    /** The connections that are open carry nothing more, and neither end is told. New ones work. */
    freeze() {
      for (const connection of open) connection.held ??= []
    },
    /** Delivers all that was held. */
    thaw() {
      for (const connection of open) {
        const { held = [] } = connection
        connection.held = undefined
        for (const step of held) step()
      }
    },
    /** Cuts, and refuses new connections until `up`. */
    down() {
      isDown = true
      cut()
    },
    up() {
      isDown = false
    },
  }
}
