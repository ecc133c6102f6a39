import { TriangleAlert, Undo2 } from 'lucide-react'
import { memo, type ReactNode, use, useMemo } from 'react'
import { isOpen, type Message, type Part, partsOf, type ToolPart } from '../../belay.ts'
import { textFileOf } from '../../input/attachments.ts'
import { NOTHING_UNDONE } from '../../state/turns.ts'
import { IconButton } from '../controls/button.tsx'
import { Fold } from '../controls/fold.tsx'
import { Notice } from '../controls/notice.tsx'
import { Attachment, TextAttachment } from './attachment.tsx'
import { StreamedCards } from './calls/streamed-cards.tsx'
import { ToolCard } from './calls/tool-card.tsx'
import { Markdown } from './markdown.tsx'
import { PromptText } from './prompt-text.tsx'
import { SceneContext } from './scene.ts'
import { Sources } from './sources.tsx'

export const MessageView = memo(({ message }: { message: Message }): ReactNode => {
  if (message.role === 'user' && message.parts.some(isTyped)) return <Prompt message={message} />
  const last = message.parts.at(-1)
  const sources = partsOf(message, 'source')
  return (
    <>
      {message.parts.map((part) => (
        <PartView key={part.id} part={part} messageId={message.id} last={part === last} />
      ))}
      {partsOf(message, 'step-finish').length === 0 && <StreamedCards messageId={message.id} />}
      {sources.length > 0 && <Sources sources={sources} />}
    </>
  )
})

function isTyped(part: Part): boolean {
  return part.type === 'file' || (part.type === 'text' && !part.synthetic)
}

function Prompt({ message }: { message: Message }): ReactNode {
  const { undone, onUndo } = use(SceneContext)
  const parts = message.parts.filter(isTyped)
  const isUndone = parts.some(({ id }) => undone.has(id))
  return (
    <div className="prompt" data-undone={isUndone || undefined}>
      {onUndo && !isUndone && (
        <IconButton label="Undo from here" icon={Undo2} onClick={() => onUndo({ messageId: message.id })} />
      )}
      <div className="bubble">
        <span className="visually-hidden">{isUndone ? 'Undone prompt: ' : 'Prompt: '}</span>
        {parts.map((part) => (
          <TypedPart key={part.id} part={part} />
        ))}
      </div>
    </div>
  )
}

function TypedPart({ part }: { part: Part }): ReactNode {
  if (part.type === 'file') return <Attachment {...part} />
  if (part.type !== 'text') return null
  const file = textFileOf(part.text)
  return file ? <TextAttachment {...file} /> : <PromptText text={part.text} />
}

interface PartProps {
  part: Part
  messageId: string
  /** Nothing follows it yet, so it may still be streaming. */
  last: boolean
}

const PartView = memo((props: PartProps): ReactNode => {
  const { undone } = use(SceneContext)
  const content = contentOf(props)
  return (
    content && (
      <div className={`part part-${props.part.type}`} data-undone={undone.has(props.part.id) || undefined}>
        {content}
      </div>
    )
  )
})

function contentOf({ part, messageId, last }: PartProps): ReactNode {
  const streaming = last && !('interrupted' in part && part.interrupted)
  switch (part.type) {
    case 'text':
      if (part.synthetic) return <Aside title="Note to the model" text={part.text} />
      return part.text.trim() && <Markdown text={part.text} streaming={streaming} />
    case 'reasoning':
      return (
        part.text.trim() && (
          <Aside title={streaming ? 'Thinking…' : 'Reasoning'} text={part.text} streaming={streaming} />
        )
      )
    case 'step-start':
      return part.plainer && <Notice tone="warning" icon={TriangleAlert} detail={part.plainer.notice} />
    case 'compaction':
      return <Aside title="Earlier messages were summarised" text={part.summary} />
    case 'file':
      return <Attachment {...part} />
    case 'tool':
      return (
        <ToolCard call={part} messageId={messageId}>
          {part.transcript && <SubAgent call={part} />}
        </ToolCard>
      )
    default:
      return null
  }
}

function Aside({ title, text, streaming }: { title: string; text: string; streaming?: boolean }): ReactNode {
  return (
    <div className="aside">
      <Fold summary={title}>
        <Markdown text={text} streaming={streaming} />
      </Fold>
    </div>
  )
}

function SubAgent({ call }: { call: ToolPart }): ReactNode {
  const { questions, orphaned: outerEnded } = use(SceneContext)
  const orphaned = outerEnded || !isOpen(call)
  const scene = useMemo(() => ({ questions, undone: NOTHING_UNDONE, orphaned }), [questions, orphaned])
  return (
    <SceneContext value={scene}>
      <article className="sub-agent flow" aria-label="Sub-agent">
        {call.transcript?.map((message) => (
          <MessageView key={message.id} message={message} />
        ))}
      </article>
    </SceneContext>
  )
}
