// Shows a person what a project's file would grant and start, and asks them.
import { once } from 'node:events'
import { isatty } from 'node:tty'
import { BelayError } from '../../../messages/index.ts'
import { fold, wrap } from '../../terminal/layout.ts'
import type { ProjectFile } from '../files.ts'
import { literal } from '../notices.ts'
import { type Key, onlyRestricts, type Setting, withKey } from '../settings.ts'
import type { Trust } from './store.ts'

const MEANINGS: Partial<Record<Key, string>> = {
  model: 'Send your prompts and code to this model',
  models: 'Offer these models in /model',
  baseUrl: 'Send your API key, prompts and code to this address',
  contextWindow: 'Summarise the conversation before it has this many tokens',
  stallTimeout: 'Wait this many seconds for a silent model',
  maxRepeats: 'Let the model repeat itself for this many steps',
  'permissions.mode': 'Use this mode (accept-edits runs edits unasked, and auto all calls)',
  'permissions.allow': 'Run these calls without asking',
  mcpServers: 'Start or contact these MCP servers, as you and outside any sandbox',
  'sandbox.write': 'Let sandboxed commands write here',
  'sandbox.hosts': 'Let sandboxed commands reach these hosts',
  'sandbox.ports': 'Open these ports of the sandbox to this machine',
  'undo.skip': 'Leave these ignored paths out of undo',
  'undo.cover': "Copy these ignored paths into undo's snapshots",
}

const ONLY_THIS_FILE =
  'Trust covers only this file, not the programs and scripts that it names. If they change, as by a pull, ' +
  'they still run, and you are not asked again.'

export function canAsk(): boolean {
  return isatty(0) && isatty(2)
}

/** Prints every setting that needs trust, in full, on standard error. */
export function showGrants({ name, settings }: ProjectFile, trust: Trust): void {
  const grants = settings.filter((setting) => !onlyRestricts(setting))
  const columns = process.stderr.columns ? Math.max(process.stderr.columns - 1, 20) : Number.POSITIVE_INFINITY
  // A long value goes on behind a bar, so that no part of it can pass for a line of the question.
  const valueRows = (line: string): string[] => fold(line, columns - 6).map((row, at) => (at ? '    | ' : '    ') + row)
  const news = trust === 'changed' ? 'has changed since you trusted it' : 'is not trusted yet'
  const lines = wrap(`${name} ${news}. It would:`, columns)
  for (const key of keysOf(grants)) {
    lines.push('', ...wrap(`  ${MEANINGS[key]}:`, columns), ...withKey(grants, key).flatMap(linesOf).flatMap(valueRows))
  }
  if (withKey(grants, 'mcpServers').some(({ value }) => literal(value).includes('${'))) {
    lines.push('', ...wrap(`  A server gets the value of each \${VARIABLE} above from your environment.`, columns))
  }
  if (grants.some(namesPrograms)) lines.push('', ...wrap(ONLY_THIS_FILE, columns))
  console.error(`${lines.join('\n')}\n`)
}

/** The keys are repeated in the question, since a long list may have scrolled off the screen. */
export async function askForTrust(file: ProjectFile, trust: Trust): Promise<boolean> {
  showGrants(file, trust)
  const keys = keysOf(file.settings.filter((setting) => !onlyRestricts(setting)))
  const summary = `Without trust, these are left out: ${keys.join(', ')}.`
  process.stderr.write(`${wrap(summary, (process.stderr.columns || 80) - 1).join('\n')}\nTrust this file? [y/N] `)
  // Readline would leave the stream paused, and its own key decoder on it, for the chat that follows.
  await once(process.stdin, 'readable')
  const answer = String(process.stdin.read() ?? '')
  if (!answer.endsWith('\n')) process.stderr.write('\n')
  // After Ctrl+D the stream has ended, and a chat would get no keys.
  if (!answer) throw new BelayError('no-answer', 'The question was not answered, so nothing was started.')
  return /^y(es)?$/i.test(answer.trim())
}

/** An allow rule can name one too, as `shell(npm test)` does. */
function namesPrograms({ key, value }: Setting): boolean {
  if (key === 'mcpServers') return 'command' in value.server
  return key === 'permissions.allow'
}

function keysOf(settings: readonly Setting[]): Key[] {
  return [...new Set(settings.map(({ key }) => key))]
}

function linesOf({ key, value }: Setting): string[] {
  if (key !== 'mcpServers') return [literal(value)]
  return [literal(value.name), ...Object.entries(value.server).map(([field, given]) => `  ${field}: ${literal(given)}`)]
}
