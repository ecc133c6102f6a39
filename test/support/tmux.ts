import { execFileSync, spawnSync } from 'node:child_process'
import { join } from 'node:path'
import { onTestFinished, vi } from 'vitest'
import { BIN, type CliOptions, environment } from './cli.ts'
import { NODE_FLAGS } from './node.ts'
import { scratchDir } from './scratch.ts'

export const hasTmux = spawnSync('tmux', ['-V']).status === 0

/** The narrowest and the widest window that the chat is tested in. */
export const WIDTHS = [80, 200]

export interface PaneOptions extends CliOptions {
  columns?: number
  rows?: number
}

export interface Pane {
  /** Presses keys, by tmux's names: `Escape`, `C-c`, `Enter`. */
  press(...keys: string[]): void
  type(text: string): void
  /** Types a line, and Enter. */
  send(text: string): void
  paste(text: string): void
  /** The screen with its history; with `styled`, also the escape codes of its colours. */
  text(styled?: 'styled'): string
  /** The screen, once it shows `expected`. When the command ends, it shows `[exit CODE]`. */
  shows(expected: string): Promise<string>
  /** The screen, once it no longer shows `text`. */
  hides(text: string): Promise<string>
  /** Runs a tmux command. */
  tmux(...args: string[]): string
}

/** Runs the built command in a real terminal, by default of 80 by 24, on a tmux server that ends with the test. */
export function startPane(
  args: string[],
  { cwd = scratchDir(), env, entry = BIN, columns = 80, rows = 24 }: PaneOptions = {},
): Pane {
  const server = ['-u', '-f', '/dev/null', '-S', join(scratchDir(), 'tmux')]
  const options = { encoding: 'utf8', env: environment(env) } as const
  const tmux = (...command: string[]) => execFileSync('tmux', [...server, ...command], options)
  const script = '"$@"; echo "[exit $?]"; exec cat'
  const belay = [process.execPath, ...NODE_FLAGS, entry, ...args]
  tmux('new-session', '-d', '-c', cwd, '-x', `${columns}`, '-y', `${rows}`, 'sh', '-c', script, 'sh', ...belay)
  const session = tmux('display', '-p', '#{pane_pid}').trim()
  onTestFinished(async () => {
    tmux('kill-server')
    // The command still writes to its data folder as it ends, and that folder is removed next.
    const states = () => spawnSync('ps', ['-o', 'stat=', '-s', session], { encoding: 'utf8' }).stdout
    await vi.waitUntil(() => !/^\s*[^Z\s]/m.test(states()), { timeout: 60_000, interval: 20 })
  })

  const pane: Pane = {
    tmux,
    press: (...keys) => void tmux('send-keys', ...keys),
    type: (text) => pane.press('-l', '--', text),
    send(text) {
      pane.type(text)
      pane.press('Enter')
    },
    paste: (text) => void tmux('set-buffer', '--', text, ';', 'paste-buffer', '-p'),
    text: (styled) => tmux('capture-pane', '-p', '-S', '-', ...(styled ? ['-e'] : [])).trimEnd(),
    shows: (expected) => until((screen) => screen.includes(expected), `does not show "${expected}"`),
    hides: (text) => until((screen) => !screen.includes(text), `still shows "${text}"`),
  }
  const until = (holds: (screen: string) => boolean, failure: string) =>
    vi.waitFor(
      () => {
        const screen = pane.text()
        if (!holds(screen)) throw new Error(`The screen ${failure}:\n${screen}`)
        return screen
      },
      { timeout: 60_000, interval: 40 },
    )
  return pane
}
