import { type ReactNode, useEffect, useMemo, useState } from 'react'
import { createClient } from '../belay.ts'
import { useSessionId } from '../hooks/use-address.ts'
import { useEscape } from '../hooks/use-escape.ts'
import { useServer } from '../hooks/use-server.ts'
import { shareToken, useToken } from '../hooks/use-token.ts'
import { Chat } from './chat.tsx'
import { Fallback } from './controls/fallback.tsx'
import { Sidebar } from './frame/sidebar.tsx'
import { SignIn } from './frame/sign-in.tsx'
import { Splash } from './frame/splash.tsx'

export function App(): ReactNode {
  const token = useToken()
  return (
    <Fallback instead={<Trouble title="The page has failed">Reload it. Your sessions are on the server.</Trouble>}>
      <Frame key={token} token={token} />
    </Fallback>
  )
}

/** The page for one token. It tries without a token too, as a server's `authorize` may go by cookies. */
function Frame({ token }: { token: string | undefined }): ReactNode {
  const client = useMemo(() => createClient({ baseUrl: new URL('.', location.href), token }), [token])
  const server = useServer(client)
  const sessionId = useSessionId()
  const [drawerOpen, setDrawerOpen] = useState(false)
  useEscape(drawerOpen, () => setDrawerOpen(false))

  const { config, problem } = server
  useEffect(() => {
    if (config && token) shareToken(token)
  }, [config, token])

  if (problem?.type === 'signed-out') return <SignIn refusedToken={token} />
  if (!config) return problem && <Trouble title="Belay cannot be reached">{problem.message} Trying again…</Trouble>
  return (
    <div className="frame" data-drawer={drawerOpen || undefined}>
      <Sidebar
        client={client}
        server={server}
        sessionId={sessionId}
        asDrawer={drawerOpen}
        onLeave={() => setDrawerOpen(false)}
      />
      <Chat
        client={client}
        config={config}
        sessionId={sessionId}
        offline={problem?.type === 'offline'}
        covered={drawerOpen}
        onChange={server.refresh}
        onMenu={() => setDrawerOpen(true)}
      />
    </div>
  )
}

function Trouble({ title, children }: { title: string; children: ReactNode }): ReactNode {
  return (
    <main className="page">
      <Splash title={title} alone>
        <p role="alert">{children}</p>
      </Splash>
    </main>
  )
}
