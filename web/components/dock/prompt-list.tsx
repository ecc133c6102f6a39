import { CirclePause, Clock, LoaderCircle, Pencil, SendHorizontal, X } from 'lucide-react'
import type { ReactNode } from 'react'
import { revealed } from '../../belay.ts'
import { attachmentName, splitPrompt } from '../../input/attachments.ts'
import type { ListedPrompt } from '../../input/prompts.ts'
import { IconButton } from '../controls/button.tsx'

const STATES = {
  sending: { label: 'Sending', icon: LoaderCircle },
  stopping: { label: 'Stopping', icon: LoaderCircle },
  queued: { label: 'Queued', icon: Clock },
  unsent: { label: 'Not sent', icon: CirclePause },
}

/** More than a row has room for. */
const SHOWN_CHARACTERS = 300

interface PromptActions {
  onSend(prompt: ListedPrompt): void
  onEdit(prompt: ListedPrompt): Promise<void>
  onRemove(prompt: ListedPrompt): Promise<void>
}

/** The prompts that are not in the conversation yet. */
export function PromptList({ prompts, ...actions }: { prompts: ListedPrompt[] } & PromptActions): ReactNode {
  if (prompts.length === 0) return null
  return (
    <ul className="queue" aria-label="Queued messages">
      {prompts.map((prompt) => (
        <PromptRow key={prompt.id} prompt={prompt} {...actions} />
      ))}
    </ul>
  )
}

function PromptRow({ prompt, onSend, onEdit, onRemove }: { prompt: ListedPrompt } & PromptActions): ReactNode {
  const { input, state, refusal } = prompt
  const { label, icon: Icon } = STATES[state]
  const { text, files } = splitPrompt(input)
  const summary = [text.slice(0, SHOWN_CHARACTERS), ...files.map((file) => `[${revealed(attachmentName(file))}]`)].join(
    ' ',
  )
  // What is on its way may have arrived, so only a stop can take it back.
  const isOnItsWay = state === 'sending' || state === 'stopping'
  return (
    <li>
      <Icon aria-hidden className={isOnItsWay ? 'spin' : undefined} />
      <span className="clip" title={summary}>
        {summary}
      </span>
      <span className="tag">{label}</span>
      {state === 'unsent' && <IconButton label="Send now" icon={SendHorizontal} onClick={() => onSend(prompt)} />}
      {!isOnItsWay && <IconButton label="Edit" icon={Pencil} onClick={() => onEdit(prompt)} />}
      {!isOnItsWay && <IconButton label="Remove" icon={X} onClick={() => onRemove(prompt)} />}
      {refusal && (
        <p className="refusal" role="alert">
          {refusal}
        </p>
      )}
    </li>
  )
}
