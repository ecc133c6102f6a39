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
  // The two sets of types differ only in members that the provider packages do not use.
  return patient as unknown as typeof globalThis.fetch
}
