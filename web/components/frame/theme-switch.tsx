import { Monitor, Moon, Sun } from 'lucide-react'
import { type ReactNode, useSyncExternalStore } from 'react'
import { IconButton } from '../controls/button.tsx'

const KEY = 'belay.theme'
const THEMES = [
  { name: 'system', label: 'System theme', icon: Monitor },
  { name: 'light', label: 'Light theme', icon: Sun },
  { name: 'dark', label: 'Dark theme', icon: Moon },
]

const storedTheme = (): string => localStorage.getItem(KEY) ?? 'system'

function subscribe(changed: () => void): () => void {
  addEventListener('storage', changed)
  return () => removeEventListener('storage', changed)
}

/** Applies the theme now, and whenever any tab changes it. */
export function followTheme(): void {
  const apply = (): void => document.documentElement.setAttribute('data-theme', storedTheme())
  apply()
  subscribe(apply)
}

function choose(name: string): void {
  localStorage.setItem(KEY, name)
  // The browser tells only the other tabs.
  dispatchEvent(new StorageEvent('storage', { key: KEY, newValue: name }))
}

export function ThemeSwitch(): ReactNode {
  const theme = useSyncExternalStore(subscribe, storedTheme)
  return (
    <div className="themes">
      {THEMES.map(({ name, label, icon }) => (
        <IconButton key={name} label={label} icon={icon} aria-pressed={name === theme} onClick={() => choose(name)} />
      ))}
    </div>
  )
}
