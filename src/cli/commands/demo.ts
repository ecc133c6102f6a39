import type { RunStatus, StopMode } from '../../messages/index.ts'
import { runTurn } from '../conversation/run-turn.ts'
import { scratchFolder } from '../demo/project.ts'
import { editAndUndo, type Tree, treeOf } from '../demo/undo.ts'
import { EXIT } from '../exit.ts'
import { printPrompt } from '../render/prompts.ts'
import { renderTurn, type TurnEvent } from '../render/turn.ts'
import { type Setup, withSetup } from '../setup/index.ts'
import { hasScreen, PlainOutput, Screen, style } from '../terminal/index.ts'

interface Scene {
  title: string
  prompt: string
  stop?: { mode: StopMode; when(event: TurnEvent): boolean }
  ends: RunStatus
}

function buildIsUnderWay(event: TurnEvent): boolean {
  if (event.type !== 'tool-update') return false
  return event.subAgent ? buildIsUnderWay(event.progress) : String(event.progress).includes('2/')
}

const SCENES: Scene[] = [
  { title: 'A whole turn, on real files', prompt: 'fix the failing test', ends: 'completed' },
  {
    title: 'An auto stop (Esc) cuts a reply, and keeps its text',
    prompt: 'explain the stop modes',
    stop: { mode: 'auto', when: (event) => event.type === 'text-delta' && event.offset > 130 },
    ends: 'stopped',
  },
  {
    title: 'A graceful stop lets running tools finish, and skips the rest',
    prompt: 'run the slow build',
    stop: { mode: 'graceful', when: buildIsUnderWay },
    ends: 'stopped',
  },
  {
    title: 'A forced stop (Ctrl+C) ends running tools now',
    prompt: 'run the slow build',
    stop: { mode: 'force', when: buildIsUnderWay },
    ends: 'aborted',
  },
  { title: 'The conversation goes on, and the model knows what ran', prompt: 'what happened?', ends: 'completed' },
  {
    title: "A stop reaches a sub-agent, and the sub-agent's processes",
    prompt: 'delegate the build',
    stop: { mode: 'force', when: buildIsUnderWay },
    ends: 'aborted',
  },
  { title: 'Three denials in a row open the breaker; a rule denies these', prompt: 'read the secret', ends: 'aborted' },
  {
    title: 'Undo takes back a half-run command, and keeps your own edit',
    prompt: 'migrate the project',
    stop: { mode: 'force', when: (event) => event.type === 'tool-update' && String(event.progress).includes('3/') },
    ends: 'aborted',
  },
]

/** `belay demo`: real turns in a scratch project, each stopped in another way. The last is undone. */
export function demo(): Promise<number> {
  // The tour leaves nothing behind, even where BELAY_DATA_DIR is set.
  const dataDir = scratchFolder('belay-data-')
  return withSetup({ model: 'demo', dataDir, yes: true, deny: ['shell(* secret.txt)'] }, undefined, tour)
}

async function tour({ conversation, shutdown, worktree }: Setup): Promise<number> {
  const output = hasScreen() ? new Screen() : new PlainOutput(process.stdout)
  output.print('A tour of Belay. The model is a rule-based demo; the tools, files, processes and stops are real.')

  let before: Tree = {}
  for (const [index, { title, prompt, stop, ends }] of SCENES.entries()) {
    output.gap()
    output.print(style('cyan', `── ${index + 1}/${SCENES.length} ${title}`))
    printPrompt(output, prompt)
    const render = renderTurn(output, 'no-keys')
    // Closes the breaker, which one scene opens.
    await conversation.current.setMode('auto')
    before = treeOf(worktree)
    let due = stop
    const status = await runTurn(conversation, prompt, (event) => {
      render(event)
      if (!due?.when(event)) return
      conversation.stop(due.mode)
      due = undefined
    })
    if (shutdown.exitCode !== undefined) return shutdown.exitCode
    if (status !== ends) {
      output.print(style('red', `This turn should have ended as ${ends}, and ended as ${status}.`))
      return EXIT.failed
    }
  }
  if (
    !(await conversation.current.withSession((session, runtime) =>
      editAndUndo(output, session, runtime, worktree, before),
    ))
  ) {
    output.print(style('red', 'The undo should have left the folder as it was, but for the hand edit, and did not.'))
    return EXIT.failed
  }
  output.print(`${style('green', '✓')} Every file is as it was before the command, and the hand edit survived.`)
  output.gap()
  output.print('Stop it yourself: belay --model demo\nUse a real model: belay --model PROVIDER/ID')
  return EXIT.done
}
