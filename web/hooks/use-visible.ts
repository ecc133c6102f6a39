import { useSyncExternalStore } from 'react'

function subscribe(changed: () => void): () => void {
  document.addEventListener('visibilitychange', changed)
  return () => document.removeEventListener('visibilitychange', changed)
}

export function useVisible(): boolean {
  return useSyncExternalStore(subscribe, () => !document.hidden)
}
