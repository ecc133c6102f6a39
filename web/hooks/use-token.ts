// The token that signs this browser in. All tabs share it through `localStorage`.
import { useSyncExternalStore } from 'react'
import { addressOf, fromHash, sessionLink } from './use-address.ts'

const TOKEN_KEY = `belay.token:${location.pathname}`

/**
 * Takes the token of a sign-in link out of the address bar and the history. It is this tab's alone until the server has
 * accepted it, so that an old link signs no other tab out.
 */
export function takeToken(): void {
  const token = fromHash('token')
  if (!token) return
  sessionStorage.setItem(TOKEN_KEY, token)
  history.replaceState(null, '', addressOf(fromHash('session')))
}

/** Gives a token that the server has accepted to every tab. */
export function shareToken(token: string): void {
  if (sessionStorage.getItem(TOKEN_KEY) !== token) return
  localStorage.setItem(TOKEN_KEY, token)
  sessionStorage.removeItem(TOKEN_KEY)
}

/** Whether the other tabs have another token than this one. */
export function hasEarlierToken(token: string | undefined): boolean {
  return (localStorage.getItem(TOKEN_KEY) ?? token) !== token
}

export function returnToEarlierToken(): void {
  sessionStorage.removeItem(TOKEN_KEY)
  dispatchEvent(new Event('hashchange'))
}

/** Takes a sign-in link, or the token alone, and stays in the session that was open. */
export function signIn(pasted: string): void {
  // In a link it is escaped already.
  const token = /#token=(.*)/.exec(pasted.trim())?.[1] ?? encodeURIComponent(pasted.trim())
  location.replace(`${sessionLink(fromHash('session'))}&token=${token}`)
}

function subscribe(changed: () => void): () => void {
  const listener = (event: Event): void => {
    // Another tab has just been let in, so its token is the better one.
    if (event instanceof StorageEvent && event.key === TOKEN_KEY && event.newValue) sessionStorage.removeItem(TOKEN_KEY)
    takeToken()
    changed()
  }
  const events = ['hashchange', 'storage']
  for (const name of events) addEventListener(name, listener)
  return () => {
    for (const name of events) removeEventListener(name, listener)
  }
}

export function useToken(): string | undefined {
  return useSyncExternalStore(
    subscribe,
    () => sessionStorage.getItem(TOKEN_KEY) ?? localStorage.getItem(TOKEN_KEY) ?? undefined,
  )
}
