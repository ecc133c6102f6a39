import '@fontsource-variable/inter/wght.css'
import './styles/base.css'
import './styles/layout.css'
import './styles/header.css'
import './styles/sidebar.css'
import './styles/dialog.css'
import './styles/conversation.css'
import './styles/cards.css'
import './styles/undo.css'
import './styles/markdown.css'
import './styles/dock.css'
import './styles/approval.css'
import { StrictMode } from 'react'
import { createRoot } from 'react-dom/client'
import { App } from './components/app.tsx'
import { followTheme } from './components/frame/theme-switch.tsx'
import { takeToken } from './hooks/use-token.ts'

takeToken()
followTheme()
createRoot(document.getElementById('root') as HTMLElement).render(
  <StrictMode>
    <App />
  </StrictMode>,
)
