// Makes the calls of node:fs that change something fail on request. NODE_OPTIONS loads this into each thread of host.mjs,
// and the threads share one counter, so that the operations of a whole undo are numbered in order.
const fs = require('node:fs')
const { syncBuiltinESMExports } = require('node:module')
const { dirname } = require('node:path')
const { getEnvironmentData, isMainThread, setEnvironmentData } = require('node:worker_threads')

const KINDS = ['none', 'ENOSPC', 'EACCES', 'kill', 'full disk']
const CHANGING = 'writeFile appendFile write copyFile rename link symlink unlink rm rmdir mkdir chmod lchown utimes'
const [KIND, AT, COUNT, LOG_LENGTH, PATTERN_LENGTH] = [0, 1, 2, 3, 4]

if (isMainThread) setEnvironmentData('faults', new SharedArrayBuffer(2 ** 20))
const state = new Int32Array(getEnvironmentData('faults'), 0, 5)
const pattern = Buffer.from(getEnvironmentData('faults'), 20, 236)
const log = Buffer.from(getEnvironmentData('faults'), 256)

/** Starts counting the operations that match `only`. The operation with the number `at` is the first to fail. */
function arm({ kind = 'none', at = -1, only = '' } = {}) {
  state.set([KINDS.indexOf(kind), at, 0, 0, pattern.write(only)])
}

/** The operations since `arm`, each as its name and its path. */
function operations() {
  return log.toString('utf8', 0, state[LOG_LENGTH]).split('\n').slice(0, -1)
}

/** Counts an operation, and throws or dies if it is to fail. `begin` does the part of it that comes before the fault. */
function reach(name, path, begin) {
  const line = `${name} ${path}\n`
  if (!new RegExp(pattern.toString('utf8', 0, state[PATTERN_LENGTH]), 'm').test(line)) return
  const offset = Atomics.add(state, LOG_LENGTH, Buffer.byteLength(line))
  if (offset < log.length) log.write(line, offset)
  const [kind, number] = [KINDS[state[KIND]], Atomics.add(state, COUNT, 1)]
  const isDue = kind === 'full disk' ? number >= state[AT] : number === state[AT]
  if (kind === 'none' || !isDue) return
  try {
    if (kind !== 'EACCES') begin?.()
  } catch {
    // The fault is what the caller gets, whatever else would have gone wrong.
  }
  if (kind === 'kill') process.kill(process.pid, 'SIGKILL')
  const [code, text] = kind === 'EACCES' ? ['EACCES', 'permission denied'] : ['ENOSPC', 'no space left on device']
  throw Object.assign(new Error(`${code}: ${text}, ${name} '${path}'`), { code, syscall: name, path })
}

/** Some of these functions call others, and only the outermost call counts. */
let isInside = false
for (const name of CHANGING.split(' ')) {
  const original = fs[`${name}Sync`]
  fs[`${name}Sync`] = (...args) => {
    if (isInside || args[0] === 1 || args[0] === 2) return original(...args)
    isInside = true
    try {
      const path = String(args[['copyFile', 'rename', 'link', 'symlink'].includes(name) ? 1 : 0])
      // Whether an object's folder exists depends on its hash, which varies between runs. Making it keeps the count fixed.
      if (name === 'rename' && /snapshots\/\w+\/objects\/\w\w\//.test(path))
        fs.mkdirSync(dirname(path), { recursive: true })
      const writeHalf = () => original(args[0], args[1].slice(0, args[1].length >> 1), args[2])
      reach(name, path, name === 'writeFile' ? writeHalf : undefined)
      return original(...args)
    } finally {
      isInside = false
    }
  }
}
syncBuiltinESMExports()

module.exports = { arm, operations, reach }
