import type { ReactNode } from 'react'
import type { ServerConfig } from '../../belay.ts'
import { Splash } from './splash.tsx'

export function Welcome({ config, onPick }: { config: ServerConfig; onPick(prompt: string): void }): ReactNode {
  return (
    <Splash title="What shall we work on?">
      <p>
        Stop the agent at any moment, and undo what it did to your files.
        {config.demo && ' This demo model is a few rules, not an AI, but its tools are real.'}
      </p>
      <ul className="suggestions" aria-label="Suggested prompts">
        {config.suggestions.map(({ prompt, about }) => (
          <li key={prompt}>
            {/* The second click of a double click sends nothing. */}
            <button type="button" onClick={({ detail }) => detail < 2 && onPick(prompt)}>
              <strong>{prompt}</strong> <span>{about}</span>
            </button>
          </li>
        ))}
      </ul>
    </Splash>
  )
}
