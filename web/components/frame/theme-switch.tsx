import { Monitor, Moon, Sun } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { IconButton } from '../controls/button.tsx'

const KEY = 'belay.theme'
const THEMES = [
  { name: 'system', label: 'System theme', icon: Monitor },
  { name: 'light', label: 'Light theme', icon: Sun },
  { name: 'dark', label: 'Dark theme', icon: Moon },
]

const storedTheme = (): string => localStorage.getItem(KEY) ?? 'system'

export function applyTheme(): void {
  document.documentElement.dataset.theme = storedTheme()
}

export function ThemeSwitch(): ReactNode {
  const [theme, setTheme] = useState(storedTheme)
  function choose(name: string): void {
    localStorage.setItem(KEY, name)
    applyTheme()
    setTheme(name)
  }
  return (
    <div className="themes">
      {THEMES.map(({ name, label, icon }) => (
        <IconButton key={name} label={label} icon={icon} aria-pressed={name === theme} onClick={() => choose(name)} />
      ))}
    </div>
  )
}
