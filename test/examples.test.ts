import { execFile } from 'node:child_process'
import { readdirSync } from 'node:fs'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'
import { NODE_FLAGS } from './support/node.ts'

const EXPECTED = {
  'smallest.ts': ['add: 42', 'That makes 42.', 'completed'],
  'stop-button.ts': [
    'force: aborted (aborted, aborted)',
    'flag: terminated (succeeded, succeeded)',
    'flag, late: completed (succeeded, succeeded)',
    "stop('graceful'), late: stopped (succeeded, succeeded)",
  ],
  'mcp.ts': ['winch__haul: aborted', 'winch__state: halted by a cancellation'],
  'ai-sdk-tools.ts': [
    'succeeded: {"state":"sent","metres":60}',
    'asked: {"metres":6000}',
    'denied: This call was denied and did not run: the user refused it.',
  ],
  'tracing.ts': ['chat scripted: tool_calls', 'execute_tool climb: aborted', 'invoke_agent guide: aborted, user'],
  'phases.ts': [
    'research: completed',
    'synthesis: timed-out',
    'verification: skipped',
    'Kept: Ropes stretch to absorb a fall.',
  ],
  'sessions-by-hand.ts': [
    'busy',
    'stopping',
    'idle',
    'aborted: Once upon',
    'busy',
    'idle',
    'completed: The end.',
    '4 messages are stored',
  ],
  'editor.ts': ['allowed: shell node build.mjs', 'run the slow build: cancelled', 'what happened?: end_turn'],
  'use-chat.ts': ['the tool was stopped', 'We got half-way.'],
  'ag-ui.ts': ['the tool was stopped', 'cancelled', 'success', 'We got half-way.'],
  'undo.ts': ['added draft.txt', 'modified notes.txt', 'notes.txt: ROPE,harness,chalk'],
  'support-agent.ts': [
    'waiting for a manager: refund {"order":7,"cents":4900}',
    'after the restart: order refunded, 4900 cents paid back, 1 mail sent',
    'undone: The call refund {"order":7,"cents":4900} is taken back. That is final, since it has no redo.',
    'stays: The call send_mail {"to":"ada@example.com","text":"We have refunded order 7."} cannot be undone.',
    'after the undo: order paid, 0 cents paid back, 1 mail sent',
  ],
  'app-builder.ts': [
    'built: <h1>Climbing shop</h1> and <h1>Knot guide</h1>',
    'after Stop, the server still serves: <h1>Half a rede',
    'after Undo: <h1>Climbing shop</h1> and <h1>Knot guide</h1>',
  ],
  'undo-by-hand.ts': ['after the turn: [hello.txt]', 'after revert: []', 'after unrevert: [hello.txt]'],
  'sibling-abort.ts': [
    'lint succeeded: ok',
    'compile failed: Type error in app.ts',
    'test aborted: This call was interrupted, and may have partly run: another call, job, failed (compile).',
  ],
}

test.each(readdirSync('examples').filter((file) => file.endsWith('.ts')))(
  'examples/%s prints what it promises',
  async (file) => {
    const args = [...NODE_FLAGS, '--import', 'tsx', `examples/${file}`]
    const { stdout } = await promisify(execFile)(process.execPath, args)
    expect(stdout.trim().split('\n')).toEqual(EXPECTED[file])
  },
)
