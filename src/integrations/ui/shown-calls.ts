import { callsIn, isOpen, type Message, type ToolPart } from '../../messages/index.ts'

/** A call under the id that `useChat` knows it by. */
export interface ShownCall {
  id: string
  call: ToolPart
  isNested: boolean
}

/** The error text of a call that has no question of its own, and waits for that of another. */
export const HELD = 'This call is waiting until another has its answer.'

/** The calls of some steps and of their sub-agents. A sub-agent's call ids may repeat others, so its part ids are used. */
export function shownCalls(steps: readonly Message[] = [], isNested = false): ShownCall[] {
  return callsIn(steps).flatMap((call) => [
    { id: isNested ? call.id : call.callId, call, isNested },
    ...shownCalls(call.transcript, true),
  ])
}

export function openCalls(step: Message | undefined): ShownCall[] {
  return shownCalls(step && [step]).filter(({ call }) => isOpen(call))
}
