import { CircleAlert, WifiOff, X } from 'lucide-react'
import { type ReactNode, useCallback, useEffect, useMemo, useRef, useState } from 'react'
import { flushSync } from 'react-dom'
import {
  ApiError,
  type Client,
  type PermissionMode,
  promptText,
  type RevertedSession,
  type RevertMark,
  type ServerConfig,
  type StopMode,
} from '../belay.ts'
import { openSession } from '../hooks/use-address.ts'
import { useAttempt } from '../hooks/use-attempt.ts'
import { useDraft } from '../hooks/use-draft.ts'
import { useEscape } from '../hooks/use-escape.ts'
import { useLive } from '../hooks/use-live.ts'
import { useSend } from '../hooks/use-send.ts'
import { useUndoState } from '../hooks/use-undo-state.ts'
import { isEarlier } from '../state/earlier.ts'
import { undoneParts } from '../state/turns.ts'
import { Button, IconButton } from './controls/button.tsx'
import { Notice } from './controls/notice.tsx'
import { type Scene, SceneContext } from './conversation/scene.ts'
import { Transcript } from './conversation/transcript.tsx'
import { Approval } from './dock/approval.tsx'
import { Composer } from './dock/composer.tsx'
import { SessionNotices } from './dock/session-notices.tsx'
import { ChatHeader } from './frame/chat-header.tsx'
import { Splash } from './frame/splash.tsx'
import { Welcome } from './frame/welcome.tsx'
import { TrashDialog } from './undo/trash-dialog.tsx'
import { UndoDialog } from './undo/undo-dialog.tsx'
import { UndoNotices } from './undo/undo-notices.tsx'

interface ChatProps {
  client: Client
  config: ServerConfig
  /** Absent in a new chat, until its first prompt. */
  sessionId: string | undefined
  offline: boolean
  /** The drawer is over it. */
  covered: boolean
  /** The list of sessions is out of date. */
  onChange(): void
  onMenu(): void
}

export function Chat({ client, config, sessionId, offline, covered, onChange, onMenu }: ChatProps): ReactNode {
  const { live, reconnecting, failure, loadEarlier } = useLive(client, sessionId)
  const { messages, status, info, run } = live
  const busy = status !== 'idle'
  const box = useRef<HTMLTextAreaElement>(null)
  const draft = useDraft(sessionId)
  const { attempt, working, error, dismiss } = useAttempt()
  const [firstMode, setFirstMode] = useState<PermissionMode>()
  const [undoing, setUndoing] = useState<RevertMark | 'redo'>()
  const [undoResult, setUndoResult] = useState<RevertedSession>()
  const [trashOpen, setTrashOpen] = useState(false)
  const { turns, standing } = useUndoState(client, live, reconnecting)
  const [sent, setSent] = useState(0)
  const deliver = useSend({ client, sessionId, mode: firstMode, draft })
  const mode = (sessionId ? live.permissions?.mode : firstMode) ?? config.permissionMode

  // biome-ignore lint/correctness/useExhaustiveDependencies: these are what the list shows of this session
  useEffect(onChange, [status, info?.title, reconnecting, failure])
  // biome-ignore lint/correctness/useExhaustiveDependencies: each session starts afresh
  useEffect(() => {
    dismiss()
    setUndoing(undefined)
    setUndoResult(undefined)
    setTrashOpen(false)
    setFirstMode(undefined)
    focusBox()
  }, [sessionId])

  /** Not on a touch screen, where that would raise the keyboard. */
  function focusBox(): void {
    if (!matchMedia('(pointer: coarse)').matches) box.current?.focus()
  }

  /** The button that was pressed is about to go, so the focus returns to the box. */
  function act(work: (id: string) => Promise<unknown>): void {
    if (sessionId) void attempt(() => work(sessionId))
    focusBox()
  }

  function send(text: string): void {
    setSent(sent + 1)
    setUndoResult(undefined)
    void attempt(() => deliver(text))
    focusBox()
  }

  const stop = (how: StopMode): void =>
    act(async (id) => draft.restore(id, (await client.stop(id, how)).unsent.map(promptText)))
  const pressStop = (): void => stop(status === 'stopping' ? 'force' : 'auto')
  useEscape(busy && !covered, pressStop)

  const redo = (): void =>
    act((id) =>
      client.unrevert(id).then(setUndoResult, (error: unknown) => {
        if (error instanceof ApiError && error.code === 'revert-conflict') setUndoing('redo')
        else throw error
      }),
    )

  const allUndone = isEarlier(live, info?.revert)
  const undone = useMemo(() => undoneParts(messages, info?.revert, allUndone), [messages, info?.revert, allUndone])
  const readDiff = useCallback(
    async (messageId: string, path: string) =>
      (await client.diff(sessionId ?? '', messageId, { path })).find(({ file }) => file === path),
    [client, sessionId],
  )
  const scene = useMemo((): Scene => {
    if (busy || !sessionId) return { questions: run.questions, undone, turns, readDiff }
    const onFork = (messageId: string): Promise<void> =>
      attempt(async () => openSession((await client.fork(sessionId, { messageId })).id))
    return { questions: run.questions, undone, turns, readDiff, onUndo: setUndoing, onFork }
  }, [run.questions, undone, turns, readDiff, busy, client, sessionId, attempt])

  if (failure) {
    return (
      <main className="chat" inert={covered}>
        <Splash title="This session cannot be shown">
          <p role="alert">{failure}</p>
          <Button onClick={() => openSession(undefined)}>Start a new chat</Button>
        </Splash>
      </main>
    )
  }

  const [question] = run.questions
  return (
    <main className="chat" inert={covered}>
      <title>{info?.title ? `${info.title} · Belay` : 'Belay'}</title>
      <ChatHeader
        live={live}
        config={config}
        menuOpen={covered}
        onMenu={onMenu}
        onCompact={() => act(client.compact)}
        onTrash={() => setTrashOpen(true)}
      />
      {messages.length > 0 ? (
        <SceneContext value={scene}>
          <Transcript
            key={sessionId}
            messages={messages}
            busy={busy}
            sent={sent}
            onLoadEarlier={live.cursor === undefined ? undefined : () => attempt(loadEarlier)}
          />
        </SceneContext>
      ) : !sessionId || (live.loaded && !busy && !working) ? (
        <Welcome config={config} onPick={send} />
      ) : (
        <div className="transcript" aria-busy />
      )}
      <div className="dock column">
        <div className="notices">
          {(offline || reconnecting) && (
            <Notice
              tone="warning"
              icon={WifiOff}
              title="Reconnecting"
              detail="A lost connection does not stop a run."
            />
          )}
          {error && (
            <Notice tone="error" icon={CircleAlert} title="That did not work" detail={error}>
              <IconButton label="Dismiss" icon={X} onClick={dismiss} />
            </Notice>
          )}
          <SessionNotices
            live={live}
            onTakeBack={() => stop('graceful')}
            onCloseBreaker={() => act((id) => client.setPermissionMode(id, mode))}
          >
            {info && (
              <UndoNotices
                key={info.id}
                client={client}
                info={info}
                idle={!busy}
                standing={standing}
                result={undoResult}
                onRedo={redo}
                onDismiss={() => setUndoResult(undefined)}
              />
            )}
          </SessionNotices>
        </div>
        {question && (
          <Approval
            key={question.requestId}
            question={question}
            others={run.questions.length - 1}
            onReply={(reply) => act((id) => client.replyPermission(id, question.requestId, reply))}
          />
        )}
        <Composer
          box={box}
          draft={draft.text}
          status={status}
          mode={mode}
          breakerOpen={live.permissions?.breakerOpen ?? false}
          onDraft={draft.set}
          onSend={() => {
            draft.set('')
            send(draft.text)
          }}
          onStop={pressStop}
          onMode={(next) => (sessionId ? attempt(() => client.setPermissionMode(sessionId, next)) : setFirstMode(next))}
        />
      </div>
      {trashOpen && sessionId && (
        <TrashDialog client={client} sessionId={sessionId} onClose={() => setTrashOpen(false)} />
      )}
      {undoing && sessionId && (
        <UndoDialog
          client={client}
          sessionId={sessionId}
          target={undoing}
          hasWorktree={Boolean(info?.worktree)}
          onClose={() => setUndoing(undefined)}
          onDone={(result) => {
            setUndoResult(result)
            flushSync(() => setUndoing(undefined))
            focusBox()
          }}
        />
      )}
    </main>
  )
}
