// Splits a git config file into pieces that keep their text, so that single keys can be changed without running git
// on a file that the agent may have written. Text is Latin-1. See "Syntax" in git-config(1).

export interface ConfigPiece {
  kind: 'header' | 'setting' | 'filler'
  text: string
  /** Such as `core` or `remote.origin`. */
  section: string
  /** Such as `remote.origin.url`. It is empty for all but settings. */
  key: string
  value: string
}

const HEADER = /[ \t]*\[([\w.-]+)(?:[ \t]+"((?:[^"\\\n]|\\.)*)")?\](?:[ \t\r]*\n)?/y
const SETTING =
  /[ \t]*([a-zA-Z][\w-]*)[ \t]*(=(?:\\\r?\n|\\.|"(?:[^"\\\n]|\\\r?\n|\\.)*"|[^\n#;"\\])*)?(?:[#;][^\n]*)?\r?\n/y
const FILLER = /(?:\xef\xbb\xbf)|[ \t\r]*(?:[#;][^\n]*)?\n/y
const ANY_LINE = /[^\n]*\n/y

export function parseConfig(data: Buffer): ConfigPiece[] {
  const source = data.toString('latin1').replace(/[^\n]$/, '$&\n')
  const pieces: ConfigPiece[] = []
  let [at, section] = [0, '']
  const take = (pattern: RegExp): RegExpExecArray | null => {
    pattern.lastIndex = at
    const match = pattern.exec(source)
    at += match?.[0].length ?? 0
    return match
  }
  while (at < source.length) {
    const header = take(HEADER)
    if (header) section = `${header[1]?.toLowerCase()}${header[2] === undefined ? '' : `.${header[2]}`}`
    const other = header ?? take(FILLER)
    if (other) {
      pieces.push({ kind: header ? 'header' : 'filler', text: other[0], section, key: '', value: '' })
      continue
    }
    // A line that git cannot parse counts as a setting, so that adding one is a change that can be undone.
    const [text = '', name = '?', value = name === '?' ? text : ''] = take(SETTING) ?? take(ANY_LINE) ?? []
    const key = `${section}.${name.toLowerCase()}`
    pieces.push({ kind: 'setting', text, section, key, value: value.replace(/^=\s*/, '=').trimEnd() })
  }
  return pieces
}

/** Each key's values, joined in order. */
export function valuesOf(pieces: readonly ConfigPiece[]): Map<string, string> {
  const values = new Map<string, string>()
  for (const { key, value } of pieces) if (key) values.set(key, `${values.get(key) ?? ''}${value}\n`)
  return values
}

export function keysThatDiffer(a: Buffer, b: Buffer): string[] {
  const [left, right] = [valuesOf(parseConfig(a)), valuesOf(parseConfig(b))]
  return [...new Set([...left.keys(), ...right.keys()])].filter((key) => left.get(key) !== right.get(key))
}

/** The last value of a key that holds a plain word, in lower case. */
export function wordOf(pieces: readonly ConfigPiece[], key: string): string | undefined {
  return pieces
    .findLast((piece) => piece.key === key)
    ?.value.replace(/[="]/g, '')
    .toLowerCase()
}

/** A key that is safe to show. Most subsections are left out, because they may be URLs that hold a password. */
export function displayKeyOf(key: string): string {
  const shown = /^(branch|remote|submodule)\.[^:@]*$/.test(key) ? key : key.replace(/\..*\./, '.*.')
  return Buffer.from(shown, 'latin1').toString()
}
