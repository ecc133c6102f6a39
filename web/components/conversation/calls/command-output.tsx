import { type ReactNode, useEffect, useEffectEvent, useRef, useState } from 'react'
import { appendOutput, type CommandInfo, count } from '../../../belay.ts'
import type { SessionCommands } from '../../../hooks/use-commands.ts'
import { useVisible } from '../../../hooks/use-visible.ts'
import { terminalText } from '../../../state/calls.ts'
import { explain } from '../../../state/explain.ts'
import { Output } from './output.tsx'

const POLL_MS = 500

interface CommandOutputProps {
  command: CommandInfo
  readOutput: SessionCommands['readOutput']
}

/** The end of a background command's output. Like the list of commands, it holds no connection open. */
export function CommandOutput({ command: { id, command, running }, readOutput }: CommandOutputProps): ReactNode {
  /** `position` counts all the characters so far, of which `text` has the last. */
  const read = useRef({ text: '', position: 0 })
  const [shown, setShown] = useState<{ text: string; position: number; failure?: string }>()
  const visible = useVisible()

  const readMore = useEffectEvent(async (signal: AbortSignal): Promise<void> => {
    const onDropped = (characters: number): void => {
      read.current = { text: '', position: read.current.position + characters }
    }
    for await (const more of readOutput(id, { from: read.current.position, signal, onDropped })) {
      if (signal.aborted) return
      read.current = { text: appendOutput(read.current.text, more), position: read.current.position + more.length }
    }
    if (!signal.aborted) setShown(read.current)
  })

  useEffect(() => {
    if (!visible) return
    const controller = new AbortController()
    let timer: ReturnType<typeof setTimeout> | undefined
    async function poll(): Promise<void> {
      await readMore(controller.signal).catch((error: unknown) =>
        setShown({ ...read.current, failure: explain(error) }),
      )
      if (running && !controller.signal.aborted) timer = setTimeout(poll, POLL_MS)
    }
    void poll()
    return () => {
      controller.abort()
      clearTimeout(timer)
    }
  }, [running, visible])

  if (!shown) return <p className="card-note">Loading the output…</p>
  const earlier = shown.position - shown.text.length
  return (
    <>
      {earlier > 0 && <p className="card-note">The first {count(earlier, 'character')} are not shown.</p>}
      {shown.position > 0 && <Output label={`Output of ${command}`} text={terminalText(shown.text)} follows />}
      {shown.position === 0 && !shown.failure && <p className="card-note">No output{running && ' yet'}.</p>}
      {shown.failure && (
        <p className="card-note" role="alert">
          The output could not be loaded. {shown.failure}
        </p>
      )}
    </>
  )
}
