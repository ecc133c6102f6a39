import { once } from 'node:events'
import { connect, createServer, type ListenOptions, type NetConnectOpts, type Server, type Socket } from 'node:net'

/** A server that passes each connection on to an address. */
export function createRelay(to: () => NetConnectOpts): Server {
  return createServer({ allowHalfOpen: true, noDelay: true }, (near) => {
    const far = connect({ ...to(), allowHalfOpen: true, noDelay: true }).unref()
    far.on('error', () => near.destroy())
    near.on('error', () => {}).on('close', () => far.destroySoon())
    near.pipe(far).pipe(near)
  })
}

/** Starts a server that does not keep the process alive. Resolves with a function that ends it and its connections. */
export async function serve(server: Server, address: ListenOptions): Promise<() => void> {
  const sockets = new Set<Socket>()
  server.on('connection', (socket) => sockets.add(socket.unref().once('close', () => sockets.delete(socket))))
  await once(server.listen({ ...address, exclusive: true }).unref(), 'listening')
  // Failing to accept one connection, as for lack of descriptors, must not end the process.
  server.on('error', () => {})
  return () => {
    server.close()
    for (const socket of sockets) socket.destroy()
  }
}
