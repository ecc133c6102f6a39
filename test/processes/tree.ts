import { readdirSync, readFileSync } from 'node:fs'

const LEAF = 'sh -c "$leaf"'
const DETACH = `child_process.spawn("sh", ["-c", process.env.leaf, "detached"], { detached: true, stdio: ["ignore", 1, 1] }).unref()`

/** Each way to start a descendant. All run in the background but the last. */
export const KINDS = {
  ampersand: `${LEAF} ampersand &`,
  nohup: `nohup ${LEAF} nohup &`,
  trapper: `(trap '' TERM; exec ${LEAF} trapper) &`,
  orphan: `(${LEAF} orphan &)`,
  setsid: `setsid ${LEAF} setsid &`,
  detached: `"${process.execPath}" -e '${DETACH}'`,
  daemon: `(cd / && setsid sh -c '${LEAF} daemon &' &)`,
  plain: `${LEAF} plain; exit`,
}

/** A script whose descendants each print `kind pid`. They then sleep for longer than a test may take. */
export function treeScript(kinds = Object.values(KINDS), seconds = '300') {
  return [`export leaf='echo "$0 $$"; exec sleep ${seconds}'`, ...kinds].join('\n')
}

export const pidsIn = (output) => [...output.matchAll(/^[a-z]+ (\d+)$/gm)].map(([, pid]) => Number(pid))

function proc(pid, file) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8')
  } catch {
    return ''
  }
}

export const alive = (pid) => /^State:\s+[^ZX\s]/m.test(proc(pid, 'status'))

/** The live processes that have `word` in their command line. */
export const mentioning = (word) =>
  readdirSync('/proc').filter((pid) => /^\d+$/.test(pid) && proc(pid, 'cmdline').includes(word) && alive(pid))

export const watchdogOf = (host) =>
  mentioning('belay-watchdog').find((pid) => proc(pid, 'status').includes(`PPid:\t${host}\n`))

/** Resolves with a stream's text once `count` descendants have reported in it. */
export function printed(stream, count = 8) {
  let output = ''
  return new Promise((resolve, reject) => {
    stream.on('data', (text) => {
      output += text
      if (pidsIn(output).length === count) resolve(output)
    })
    stream.once('end', () => reject(new Error(`The output ended before ${count} descendants reported:\n${output}`)))
  })
}

/** Reads a run's progress until `count` descendants have reported. */
export async function reported(run, count = 8) {
  let output = ''
  for await (const event of run) {
    if (event.type === 'tool-update') output += event.progress
    if (pidsIn(output).length === count) return pidsIn(output)
  }
  throw new Error(`The run ended before ${count} descendants reported:\n${output}`)
}
