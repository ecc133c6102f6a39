import { fetch, getGlobalDispatcher } from 'undici'

/**
 * Node's `fetch` gives up after 300 s of silence. This one waits, so that the stall timeout alone decides. It goes
 * through the global dispatcher, which is where Node keeps its proxy settings.
 */
export function fetchWithoutTimeouts(): typeof globalThis.fetch {
  const dispatcher = getGlobalDispatcher().compose(
    (dispatch) => (options, handler) => dispatch({ ...options, headersTimeout: 0, bodyTimeout: 0 }, handler),
  )
  const patient: typeof fetch = (input, init) => fetch(input, { ...init, dispatcher })
  return patient as typeof globalThis.fetch
}
