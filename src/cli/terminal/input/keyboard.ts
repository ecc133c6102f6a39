import { emitKeypressEvents, type Interface, type Key } from 'node:readline'

/** How long Esc waits for the rest of an arrow key's sequence. Node's half second would delay every stop. */
const ESCAPE_MS = 40
/** Enter with Shift or another modifier, as terminals write it that can tell it from Enter. */
const MODIFIED_ENTER = /^\[(13;\d+u|27;\d+;13~)$/
/** Node ends such a sequence early, and gives the rest as typed characters. */
const UNFINISHED = /^\[27;\d+;\d*$/

interface KeyListener {
  key(key: Key): void
  paste(text: string): void
}

/** The character that a key types, if it types one. */
export function characterOf({ sequence = '', ctrl, meta }: Key): string | undefined {
  return !ctrl && !meta && /^\P{Cc}$/u.test(sequence) ? sequence : undefined
}

/** Takes over the keyboard until the process exits. Pasted text arrives whole, so its newlines submit nothing. */
export function listenToKeyboard(listener: KeyListener): void {
  const { stdin, stdout } = process
  let pasted: string | undefined
  let unfinished = ''

  emitKeypressEvents(stdin, { escapeCodeTimeout: ESCAPE_MS } as unknown as Interface)
  stdin.setRawMode(true)
  stdout.write('\x1b[?2004h')
  process.on('exit', () => stdout.write('\x1b[?2004l'))

  stdin.on('keypress', (_: unknown, key: Key & { code?: string }) => {
    const code = unfinished && /^[\d~]$/.test(key.sequence ?? '') ? unfinished + key.sequence : (key.code ?? '')
    unfinished = UNFINISHED.test(code) ? code : ''
    if (key.name === 'paste-start') pasted = ''
    else if (key.name === 'paste-end') {
      listener.paste(pasted ?? '')
      pasted = undefined
    } else if (pasted !== undefined) pasted += key.sequence
    else if (MODIFIED_ENTER.test(code)) listener.key({ name: 'enter' })
    else if (code.startsWith('[27;')) return
    // Quick presses of Esc arrive as one key.
    else if (key.name === 'escape') for (const _ of key.sequence ?? '') listener.key(key)
    else listener.key(key)
  })
}
