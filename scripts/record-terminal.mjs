// Records a session of the demo in tmux, as the animation docs/images/terminal.svg. Needs a build, and tmux on the PATH.
import { execFileSync } from 'node:child_process'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { stripVTControlCharacters } from 'node:util'
import stringWidth from 'string-width'

const [COLUMNS, ROWS] = [84, 24]
const [CELL, LINE, MARGIN] = [8.4, 19, 16]
const FRAME_MS = 70
const [BACKGROUND, FOREGROUND] = ['#16181d', '#dcdfe4']
const COLOURS = ['#7f848e', '#f07a82', '#98d379', '#e5c07b', '#61afef', '#c68aee', '#56c6d2', FOREGROUND]
/** What the escape codes other than colours do to the style. */
const STYLES = {
  1: { bold: true },
  2: { dim: true },
  7: { inverse: true },
  22: { bold: false, dim: false },
  27: { inverse: false },
  39: { colour: undefined },
}

const home = mkdtempSync(join(tmpdir(), 'belay-'))
const options = { encoding: 'utf8', env: { PATH: process.env.PATH, HOME: home, LANG: 'C.UTF-8' } }
const tmux = (...args) => execFileSync('tmux', ['-u', '-f', '/dev/null', '-S', join(home, 'tmux'), ...args], options)
const frames = []

/** Keeps each new screen as a frame until one shows `text`, and then holds that frame for `holdMs`. */
async function recordUntil(text, holdMs = 0) {
  for (const deadline = Date.now() + 30_000; Date.now() < deadline; await setTimeout(FRAME_MS)) {
    const screen = tmux('capture-pane', '-p', '-e')
    if (screen !== frames.at(-1)?.screen) frames.push({ screen, ms: FRAME_MS })
    if (!text.test(stripVTControlCharacters(screen).trimEnd())) continue
    frames.at(-1).ms += holdMs
    return frames.at(-1)
  }
  throw new Error(`The screen does not show ${text}:\n${frames.at(-1).screen}`)
}

async function send(prompt) {
  for (let end = 1; end <= prompt.length; end++) {
    tmux('send-keys', '-l', '--', prompt[end - 1])
    await recordUntil(new RegExp(`› ${prompt.slice(0, end).trimEnd()}$`), end === prompt.length ? 400 : 0)
  }
  tmux('send-keys', 'Enter')
}

/** Plays the session. Gives the frame that is shown to a reader who has turned animations off. */
async function play() {
  await recordUntil(/what happened.*›$/s, 800)
  frames.splice(0, frames.length - 1)
  await send('fix the failing test')
  await recordUntil(/test passes.*Tokens.*›$/s, 2200)
  await send('run git reset --hard')
  await recordUntil(/HEAD~1\nRun this command.*›$/s, 1400)
  await send('y')
  await recordUntil(/both are back.*Tokens.*›$/s, 2200)
  tmux('send-keys', 'Escape')
  await recordUntil(/Esc again/, 900)
  tmux('send-keys', 'Escape')
  const preview = await recordUntil(/Rewind to before.*Would undo/s, 3000)
  tmux('send-keys', 'Enter')
  await recordUntil(/Take back what.*Would undo/s, 1600)
  tmux('send-keys', 'Enter')
  await recordUntil(/Undone: .*› run git reset --hard$/s, 4500)
  return preview
}

/** One string of SVG for each row. tmux carries a style on from one row to the next. */
function rowsOf(screen) {
  let style = {}
  return screen.split('\n').map((row) => {
    let column = 0
    // biome-ignore lint/suspicious/noControlCharactersInRegex: it splits the row at its escape codes
    const parts = row.split(/\x1b\[([\d;]*)m/).map((part, index) => {
      if (index % 2 === 0) {
        const start = column
        column += stringWidth(part)
        return span(part, start, style)
      }
      for (const code of part.split(';').map(Number)) {
        const isColour = /^[39][0-7]$/.test(code)
        style = code === 0 ? {} : { ...style, ...(isColour ? { colour: COLOURS[code % 10] } : STYLES[code]) }
      }
      return ''
    })
    return parts.join('')
  })
}

/** `textLength` keeps the columns straight in whichever font the reader has. */
function span(text, column, { colour = FOREGROUND, bold, dim, inverse }) {
  if (!text.trim() && !(text && inverse)) return ''
  const [x, width] = [column, stringWidth(text)].map((cells) => +(cells * CELL).toFixed(1))
  const box = inverse ? `<rect x="${x}" y="-14" width="${width}" height="${LINE}" fill="${colour}"/>` : ''
  const look = `fill="${inverse ? BACKGROUND : colour}"${bold ? ' font-weight="700"' : ''}${dim ? ' opacity=".62"' : ''}`
  const escaped = text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;')
  return `${box}<text x="${x}" textLength="${width}" ${look}>${escaped}</text>`
}

/** The frames lie side by side, and the animation jumps from one to the next. A row that recurs is stored once. */
function svgOf(still) {
  const [width, height] = [Math.ceil(COLUMNS * CELL) + 2 * MARGIN, ROWS * LINE + 2 * MARGIN]
  const ids = new Map()
  const define = (svg) => ids.get(svg) ?? ids.set(svg, `r${ids.size.toString(36)}`).get(svg)
  const use = (svg, place = '') => (svg ? `<use href="#${define(svg)}"${place}/>` : '')
  const strip = frames.map(({ screen }, index) => {
    const rows = rowsOf(screen).map((row, n) => use(row, ` y="${n * LINE}"`))
    // Most frames differ only in their last rows, so they share the rest.
    const above = rows.splice(0, ROWS - 4).join('')
    return `<g transform="translate(${index * width})">${use(above)}${rows.join('')}</g>`
  })
  const totalMs = frames.reduce((sum, { ms }) => sum + ms, 0)
  const show = (frame) => `{transform:translateX(${-frames.indexOf(frame) * width}px)}`
  let elapsedMs = 0
  const steps = frames.map((frame) => {
    const percent = ((100 * elapsedMs) / totalMs).toFixed(2)
    elapsedMs += frame.ms
    return `${percent}%${show(frame)}`
  })
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}">
<title>Belay's terminal chat fixes a test, runs git reset --hard, and rewinds that turn</title>
<style>
text{font-size:14px;font-family:ui-monospace,Menlo,Consolas,"DejaVu Sans Mono",monospace;white-space:pre}
#strip${show(still)}
@media (prefers-reduced-motion:no-preference){#strip{animation:play ${totalMs}ms step-end infinite}}
@keyframes play{${steps.join('')}}
</style>
<rect width="${width}" height="${height}" rx="8" fill="${BACKGROUND}"/>
<defs>${[...ids].map(([svg, id]) => `<g id="${id}">${svg}</g>`).join('')}</defs>
<svg width="${width}" height="${height}" aria-hidden="true"><g transform="translate(${MARGIN} ${MARGIN + 14})"><g id="strip">${strip.join('')}</g></g></svg>
</svg>
`
}

const allowed = ['node *', 'git log *', 'git status *'].flatMap((command) => ['--allow', `shell(${command})`])
const belay = [process.execPath, resolve('dist/cli/bin.js'), '--model', 'demo', ...allowed]
tmux('new-session', '-d', '-c', home, '-x', `${COLUMNS}`, '-y', `${ROWS}`, ...belay)
try {
  writeFileSync('docs/images/terminal.svg', svgOf(await play()))
} finally {
  tmux('kill-server')
  rmSync(home, { recursive: true })
}
