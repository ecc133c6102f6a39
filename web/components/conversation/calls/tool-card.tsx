import {
  Ban,
  Check,
  CircleDashed,
  Hand,
  LoaderCircle,
  type LucideIcon,
  OctagonPause,
  SkipForward,
  SquareTerminal,
  TriangleAlert,
  Undo2,
  X,
} from 'lucide-react'
import { type ReactNode, use } from 'react'
import {
  argumentsOf,
  commandIdOf,
  commandState,
  leavesSandbox,
  revealed,
  stringAt,
  subjectOf,
  type ToolPart,
} from '../../../belay.ts'
import { argumentRows, type CallState, headingOf, outputOf, stateOf, toneOf } from '../../../state/calls.ts'
import { IconButton } from '../../controls/button.tsx'
import { Fold } from '../../controls/fold.tsx'
import { Attachment } from '../attachment.tsx'
import { DiffView } from '../diff-view.tsx'
import { CommandsContext, SceneContext } from '../scene.ts'
import { Arguments } from './arguments.tsx'
import { CommandOutput } from './command-output.tsx'
import { Output } from './output.tsx'

interface StateLook {
  label: string
  icon: LucideIcon
  open?: true
}

const STATES: Record<CallState, StateLook> = {
  pending: { label: 'Queued', icon: CircleDashed },
  asking: { label: 'Needs approval', icon: Hand },
  'on-client': { label: 'Waits for a result through the API', icon: Hand },
  running: { label: 'Running', icon: LoaderCircle },
  succeeded: { label: 'Succeeded', icon: Check },
  failed: { label: 'Failed', icon: X, open: true },
  denied: { label: 'Denied', icon: Ban },
  aborted: { label: 'Aborted', icon: OctagonPause, open: true },
  skipped: { label: 'Skipped', icon: SkipForward },
  abandoned: { label: 'Abandoned', icon: TriangleAlert, open: true },
}

/** About what a card's heading can show of an argument at phone width. */
const HEADING_CHARACTERS = 24

interface ToolCardProps {
  call: ToolPart
  messageId: string
  /** Its sub-agent's conversation. */
  children?: ReactNode
}

export function ToolCard({ call, messageId, children }: ToolCardProps): ReactNode {
  const { questions, undone, onUndo, orphaned = false } = use(SceneContext)
  const asking = questions.some(({ callId }) => callId === call.callId)
  const state = stateOf(call, asking, orphaned)
  const commands = use(CommandsContext)
  const commandId = commandIdOf(call)
  const command = commands?.all.find(({ id }) => id === commandId)
  // Such a call succeeds at once, which says nothing of its command.
  const inBackground = {
    label: command ? `Background: ${commandState(command)}` : 'Started in the background',
    icon: SquareTerminal,
  }
  const { label, icon: Icon, open }: StateLook = commandId === undefined ? STATES[state] : inBackground
  const name = revealed(call.name)
  const subject = headingOf(subjectOf(argumentsOf(call)))
  const hasNews = state === 'running' && Boolean(call.content || call.progress || children)
  return (
    <article
      className="card tool"
      data-state={commandId === undefined ? state : command && toneOf(command)}
      aria-label={`${name} call`}
    >
      <Fold
        open={open || hasNews}
        summary={
          <>
            <strong className="clip" title={name}>
              {name}
            </strong>{' '}
            <code className="clip">{subject}</code>{' '}
            {leavesSandbox(argumentsOf(call)) && (
              <span className="tag" data-warning>
                outside the sandbox
              </span>
            )}
            <span className="tool-state">
              <Icon aria-hidden className={state === 'running' ? 'spin' : undefined} />
              {label}
            </span>
          </>
        }
        action={
          onUndo &&
          !undone.has(call.id) && (
            <IconButton label="Undo from here" icon={Undo2} onClick={() => onUndo({ messageId, partId: call.id })} />
          )
        }
      >
        {children}
        {commands && command ? (
          <>
            <Arguments args={argumentsOf(call)} />
            <CommandOutput command={command} readOutput={commands.readOutput} />
          </>
        ) : (
          <CallDetail call={call} nested={Boolean(children)} />
        )}
      </Fold>
    </article>
  )
}

function CallDetail({ call, nested }: { call: ToolPart; nested: boolean }): ReactNode {
  const patch = call.status === 'succeeded' && stringAt(call.details, 'patch')
  if (patch) return <DiffView patch={patch} />
  // The sub-agent's last words are the result.
  if (nested && call.status === 'succeeded') return null

  const output = outputOf(call)
  const args = argumentsOf(call)
  const headingSaysAll = argumentRows(args).length === 1 && subjectOf(args).length <= HEADING_CHARACTERS
  const images = typeof call.content === 'string' ? [] : call.content.filter((item) => item.type === 'image')
  return (
    <>
      {!nested && !(headingSaysAll && output) && <Arguments args={args} />}
      {output && <Output label="Output" text={output} follows={call.status === 'running'} />}
      {images.map((image, at) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: a result never changes
        <Attachment key={at} {...image} />
      ))}
    </>
  )
}
