import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { workspaceTools } from '../../src/exports/tools.ts'
import { mentioning } from '../processes/tree.ts'
import { agentWith } from '../support/runs.ts'
import { scratchDir } from '../support/scratch.ts'
import { startSession } from '../support/sessions.ts'
import { HAS_SANDBOX } from './support.ts'

describe.runIf(HAS_SANDBOX)("an app's command", () => {
  test.each([
    ["runs in the sandbox of the agent's shell", undefined, false],
    ['leaves it only when the app says so', false, true],
  ])('%s', async (_, sandbox, writesOutside) => {
    const [worktree, outside] = [scratchDir(), join(scratchDir(), 'made')]
    const { session } = await startSession(
      agentWith([], { tools: workspaceTools({ sandbox: true }) }),
      {},
      { worktree },
    )
    const { id } = await session.startCommand(`touch made ${outside}; echo ready; sleep 600; :`, { sandbox })
    for await (const text of session.commandOutput(id)) if (text.endsWith('ready\n')) break
    expect([existsSync(join(worktree, 'made')), existsSync(outside)]).toEqual([true, writesOutside])
    expect(mentioning(outside)).not.toEqual([])
    await session.stopCommand(id)
    expect(mentioning(outside)).toEqual([])
  })
})
