import { type ReactNode, useCallback, useEffect, useMemo, useRef, useState } from 'react'
import { flushSync } from 'react-dom'
import {
  ApiError,
  type Client,
  type PromptInput,
  type RevertedSession,
  type RevertMark,
  type ServerConfig,
} from '../belay.ts'
import { useAttempt } from '../hooks/use-attempt.ts'
import { useCommands } from '../hooks/use-commands.ts'
import { useLive } from '../hooks/use-live.ts'
import { useUndoState } from '../hooks/use-undo-state.ts'
import { NEW_CHAT } from '../input/outbox.ts'
import { type ListedPrompt, undonePrompt } from '../input/prompts.ts'
import { useDraft } from '../input/use-draft.ts'
import { useFork } from '../input/use-fork.ts'
import { useOutbox } from '../input/use-outbox.ts'
import { isEarlier } from '../state/earlier.ts'
import { undoneParts } from '../state/turns.ts'
import type { UndoTarget } from '../state/undo.ts'
import { type Scene, SceneContext } from './conversation/scene.ts'
import { Transcript } from './conversation/transcript.tsx'
import { Commands } from './dock/commands.tsx'
import { Dock } from './dock/dock.tsx'
import { ChatHeader } from './frame/chat-header.tsx'
import { Welcome } from './frame/welcome.tsx'
import { MissingSession } from './missing-session.tsx'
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
  const attempts = useAttempt()
  const { attempt } = attempts
  const draft = useDraft(sessionId ?? NEW_CHAT)
  const onStopRefused = (error: unknown): unknown => attempt(() => Promise.reject(error))
  const outbox = useOutbox({ client, sessionId, live, draft, onStopRefused })
  const commands = useCommands(client, sessionId, live)
  const fork = useFork(client, sessionId)
  const [undoing, setUndoing] = useState<UndoTarget | 'redo'>()
  const [undoResult, setUndoResult] = useState<RevertedSession>()
  const [trashOpen, setTrashOpen] = useState(false)
  const { turns, standing } = useUndoState(client, live, reconnecting)
  const [sent, setSent] = useState(0)

  // The list also calls a session working during an undo or a redo, which changes no status here.
  // biome-ignore lint/correctness/useExhaustiveDependencies: these are what the list shows of this session
  useEffect(onChange, [status, info?.title, info?.revert, undoResult, reconnecting, failure])
  // biome-ignore lint/correctness/useExhaustiveDependencies: each session starts afresh
  useEffect(() => {
    attempts.dismiss()
    setUndoing(undefined)
    setUndoResult(undefined)
    setTrashOpen(false)
    focusBox()
  }, [sessionId])

  /** Not on a touch screen, where that would raise the keyboard. */
  function focusBox(): void {
    if (!matchMedia('(pointer: coarse)').matches) box.current?.focus()
  }

  /** The button that was pressed is about to go, so the focus returns to the box. */
  async function act(work: (id: string) => Promise<unknown>): Promise<void> {
    focusBox()
    if (sessionId) await attempt(() => work(sessionId))
  }

  function send(input: PromptInput, earlier?: ListedPrompt): void {
    outbox.send(input, earlier)
    attempts.dismiss()
    setSent(sent + 1)
    setUndoResult(undefined)
    focusBox()
  }

  /** An undone prompt returns to the box. It leaves again with a redo or another undo, unless it has been changed. */
  function onUndone(result: RevertedSession, before: RevertMark | undefined): void {
    const [earlier, now] = [before, result.revert].map((mark) => undonePrompt(messages, mark))
    setUndoResult(result)
    if (earlier && now && before?.messageId === result.revert?.messageId) return
    if (earlier) draft.withdraw(earlier)
    if (now) draft.add(now)
  }

  const redo = (): Promise<void> =>
    act(async (id) => {
      try {
        onUndone(await client.unrevert(id), info?.revert)
      } catch (error) {
        if (error instanceof ApiError && error.code === 'revert-conflict') setUndoing('redo')
        else throw error
      }
    })

  const allUndone = isEarlier(live, info?.revert)
  const undone = useMemo(() => undoneParts(messages, info?.revert, allUndone), [messages, info?.revert, allUndone])
  const readDiff = useCallback(
    async (messageId: string, path: string) =>
      (await client.diff(sessionId ?? '', messageId, { path })).find(({ file }) => file === path),
    [client, sessionId],
  )
  const scene = useMemo((): Scene => {
    const always = { questions: run.questions, undone, turns, readDiff }
    return busy ? always : { ...always, onUndo: setUndoing, onFork: (messageId) => attempt(() => fork(messageId)) }
  }, [run.questions, undone, turns, readDiff, busy, fork, attempt])

  if (failure) {
    return (
      <main className="chat" inert={covered}>
        <MissingSession failure={failure} draft={draft} outbox={outbox} onMenu={onMenu} />
      </main>
    )
  }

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
            streamedCalls={live.streamedCalls}
            commands={commands}
            onLoadEarlier={live.cursor === undefined ? undefined : () => attempt(loadEarlier)}
          />
        </SceneContext>
      ) : outbox.status === 'idle' && (!sessionId || live.loaded) ? (
        <Welcome config={config} onPick={send} />
      ) : (
        <div className="transcript" aria-busy />
      )}
      <Dock
        {...{ client, config, sessionId, live, covered, box, draft, outbox, attempts, act, focusBox }}
        offline={offline || Boolean(reconnecting)}
        onSend={send}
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
        <Commands commands={commands} />
      </Dock>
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
            onUndone(result, info?.revert)
            flushSync(() => setUndoing(undefined))
            focusBox()
          }}
        />
      )}
    </main>
  )
}
