// The address is `#token=...` for a moment at sign-in, and `#session=...` from then on.
import { useSyncExternalStore } from 'react'

export function fromHash(name: string): string | undefined {
  return new URLSearchParams(location.hash.slice(1)).get(name) || undefined
}

export function sessionLink(id: string | undefined): string {
  return id ? `#${new URLSearchParams({ session: id })}` : '#'
}

export function addressOf(id: string | undefined): string {
  return id ? sessionLink(id) : location.pathname + location.search
}

export function openSession(id: string | undefined): void {
  history.pushState(null, '', addressOf(id))
  dispatchEvent(new Event('hashchange'))
}

function subscribe(changed: () => void): () => void {
  addEventListener('hashchange', changed)
  return () => removeEventListener('hashchange', changed)
}

export function useSessionId(): string | undefined {
  return useSyncExternalStore(subscribe, () => fromHash('session'))
}
