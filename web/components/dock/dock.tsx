import { CircleAlert, LoaderCircle, RotateCw, TriangleAlert, WifiOff, X } from 'lucide-react'
import { type ReactNode, type RefObject, useEffect, useEffectEvent } from 'react'
import type { Client, PermissionMode, PromptInput, ServerConfig } from '../../belay.ts'
import type { Attempts } from '../../hooks/use-attempt.ts'
import { useEscape } from '../../hooks/use-escape.ts'
import { failedPrompt, type ListedPrompt } from '../../input/prompts.ts'
import type { Draft } from '../../input/use-draft.ts'
import type { ChatOutbox } from '../../input/use-outbox.ts'
import type { Live } from '../../state/live.ts'
import { Button, IconButton } from '../controls/button.tsx'
import { Notice } from '../controls/notice.tsx'
import { Approval } from './approval.tsx'
import { Composer } from './composer.tsx'
import { PromptList } from './prompt-list.tsx'
import { SessionNotices } from './session-notices.tsx'

interface DockProps {
  client: Client
  config: ServerConfig
  sessionId: string | undefined
  live: Live
  offline: boolean
  /** The drawer is over it, and takes Esc. */
  covered: boolean
  box: RefObject<HTMLTextAreaElement | null>
  draft: Draft
  outbox: ChatOutbox
  attempts: Attempts
  /** Runs the work of a button that is about to go. */
  act(work: (sessionId: string) => Promise<unknown>): Promise<void>
  focusBox(): void
  onSend(input: PromptInput, earlier?: ListedPrompt): void
  /** More notices, which go above the list of prompts. */
  children: ReactNode
}

/** The message box, and all that stands between it and the conversation. */
export function Dock(props: DockProps): ReactNode {
  const { client, config, sessionId, live, offline, covered, box, draft, outbox, act, focusBox, onSend } = props
  const { attempt, error, isOutage, dismiss } = props.attempts
  const { questions } = live.run
  const [question] = questions
  const mode = (sessionId ? live.permissions?.mode : outbox.firstMode) ?? config.permissionMode
  const failed = outbox.status === 'idle' ? failedPrompt(live) : undefined

  // Until a session has loaded, it may be running.
  const mayBeRunning = outbox.status !== 'idle' || (sessionId !== undefined && !live.loaded)
  useEscape(mayBeRunning && !covered, stop)

  const onReconnected = useEffectEvent(() => isOutage && dismiss())
  useEffect(() => {
    if (!offline) onReconnected()
  }, [offline])

  function stop(): void {
    outbox.stop()
    focusBox()
  }

  function remove(prompt: ListedPrompt): Promise<void> {
    focusBox()
    return attempt(async () => {
      const { removed } = await outbox.remove(prompt)
      if (!removed) throw new Error('That message was no longer waiting. It has begun, or was taken in another tab.')
    })
  }

  function edit(prompt: ListedPrompt): Promise<void> {
    // The box gets it first, so that no failure of the request can lose it.
    draft.add(prompt.input)
    return remove(prompt)
  }

  function setMode(next: PermissionMode): void {
    if (sessionId) void attempt(() => client.setPermissionMode(sessionId, next))
    else outbox.setFirstMode(next)
  }

  return (
    <div className="dock column">
      <div className="notices">
        {offline && (
          <Notice tone="warning" icon={WifiOff} title="Reconnecting" detail="A lost connection does not stop a run." />
        )}
        {outbox.isStopPending && (
          <Notice icon={LoaderCircle} spin title="Sending the stop" detail="Until it arrives, the agent may go on." />
        )}
        {error && (
          <Notice tone="error" icon={CircleAlert} title="That did not work" detail={error}>
            <IconButton label="Dismiss" icon={X} onClick={dismiss} />
          </Notice>
        )}
        {!outbox.isSaved && (
          <Notice
            tone="warning"
            icon={TriangleAlert}
            title="Do not close or reload this tab yet"
            detail="The browser has no room to save all that you have typed or attached in this tab."
          />
        )}
        <SessionNotices live={live} onCloseBreaker={() => act((id) => client.setPermissionMode(id, mode))} />
        {failed && (
          <Notice icon={CircleAlert} detail="The last turn did not finish. You can send its prompt again.">
            <Button icon={RotateCw} onClick={() => onSend(failed)}>
              Retry
            </Button>
          </Notice>
        )}
        {props.children}
        <PromptList
          prompts={outbox.prompts}
          onSend={(prompt) => onSend(prompt.input, prompt)}
          onEdit={edit}
          onRemove={remove}
        />
      </div>
      {question && (
        <Approval
          key={question.requestId}
          client={client}
          sessionId={sessionId}
          question={question}
          others={questions.length - 1}
          onReply={(reply) => act((id) => client.replyPermission(id, question.requestId, reply))}
        />
      )}
      <Composer
        box={box}
        draft={draft}
        status={outbox.status}
        mode={mode}
        breakerOpen={live.permissions?.breakerOpen ?? false}
        onAttach={(files) => {
          void attempt(() => draft.attach(files))
          focusBox()
        }}
        onRefocus={focusBox}
        onSend={() => onSend(draft.take())}
        onStop={stop}
        onMode={setMode}
      />
    </div>
  )
}
