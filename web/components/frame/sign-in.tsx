import type { ReactNode } from 'react'
import { signIn } from '../../hooks/use-address.ts'
import { Button } from '../controls/button.tsx'
import { Splash } from './splash.tsx'

export function SignIn({ refused }: { refused: boolean }): ReactNode {
  return (
    <main className="page">
      <Splash title={refused ? 'That token was not accepted' : 'Sign in to Belay'}>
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
      </Splash>
    </main>
  )
}
