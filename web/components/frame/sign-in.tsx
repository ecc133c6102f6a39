import type { ReactNode } from 'react'
import { hasEarlierToken, returnToEarlierToken, signIn } from '../../hooks/use-token.ts'
import { Button } from '../controls/button.tsx'
import { Splash } from './splash.tsx'

export function SignIn({ refusedToken }: { refusedToken: string | undefined }): ReactNode {
  const refused = refusedToken !== undefined
  return (
    <main className="page">
      <Splash title={refused ? 'That token was not accepted' : 'Sign in to Belay'} alone>
        <p>
          {refused && 'The server may have made a new one when it restarted. '}
          Open the link that <code>belay serve</code> printed, or paste it here.
        </p>
        <form className="sign-in" action={(form) => signIn(String(form.get('token')))}>
          <input name="token" type="password" aria-label="Link or token" placeholder="Link or token" required />
          <Button type="submit" look="primary">
            Sign in
          </Button>
        </form>
        {hasEarlierToken(refusedToken) && (
          <Button className="earlier-sign-in" onClick={returnToEarlierToken}>
            Continue with your earlier sign-in
          </Button>
        )}
      </Splash>
    </main>
  )
}
