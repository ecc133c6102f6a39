// The address is `#token=...` for a moment at sign-in, and `#session=...` from then on.
import { useSyncExternalStore } from 'react'

const TOKEN_KEY = `belay.token:${location.pathname}`

const fromHash = (name: string): string | undefined =>
  new URLSearchParams(location.hash.slice(1)).get(name) || undefined

/** Keeps the token of a sign-in link, and takes it out of the address bar and the history. */
export function takeToken(): void {
  const token = fromHash('token')
  if (!token) return
  localStorage.setItem(TOKEN_KEY, token)
  history.replaceState(null, '', addressOf(fromHash('session')))
}

/** Takes a sign-in link, or the token alone, and stays in the session that was open. */
export function signIn(pasted: string): void {
  // In a link it is escaped already.
  const token = /#token=(.*)/.exec(pasted.trim())?.[1] ?? encodeURIComponent(pasted.trim())
  location.replace(`${sessionLink(fromHash('session'))}&token=${token}`)
}

export function sessionLink(id: string | undefined): string {
  return id ? `#${new URLSearchParams({ session: id })}` : '#'
}

function addressOf(id: string | undefined): string {
  return id ? sessionLink(id) : location.pathname + location.search
}

export function openSession(id: string | undefined): void {
  history.pushState(null, '', addressOf(id))
  dispatchEvent(new Event('hashchange'))
}

function subscribe(changed: () => void): () => void {
  const listener = (): void => {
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
  return useSyncExternalStore(subscribe, () => localStorage.getItem(TOKEN_KEY) ?? undefined)
}

export function useSessionId(): string | undefined {
  return useSyncExternalStore(subscribe, () => fromHash('session'))
}
