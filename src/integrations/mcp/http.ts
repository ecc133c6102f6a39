import { INTERNAL_ERROR, isJSONRPCRequest, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'

type Send = StreamableHTTPClientTransport['send']

/** Fails a request whose stream ends for good with no answer. The SDK would leave it waiting for its timeout. */
export class HttpTransport extends StreamableHTTPClientTransport {
  override send(...[message, options]: Parameters<Send>): Promise<void> {
    if (!isJSONRPCRequest(message)) return super.send(message, options)
    const error = { code: INTERNAL_ERROR, message: 'the connection ended before the answer came.' }
    return super.send(message, {
      // The client ignores this where the request was answered or cancelled.
      onRequestStreamEnd: () => this.onmessage?.({ jsonrpc: '2.0', id: message.id, error }),
      ...options,
    })
  }
}
