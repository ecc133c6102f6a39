// Each start of a command or of a snapshot thread would otherwise find and link hundreds of small modules.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, relative } from 'node:path'
import { build } from 'rolldown'

/** Packages of many modules. None of their objects crosses the public API, so a private copy cannot be told apart. */
const PACKAGES = ['kysely', 'diff']
const THREADS = ['worker/main', 'write-log/recorder/main', 'write-log/recorder/thread']
const THREAD_PACKAGES = ['diff', 'ignore', 'uuidv7']

function licenceOf(name) {
  const file = readdirSync(`node_modules/${name}`).find((entry) => entry.startsWith('LICENSE'))
  return `/*! ${name}\n\n${readFileSync(`node_modules/${name}/${file}`, 'utf8')}*/`
}

const modules = readdirSync('dist', { recursive: true }).flatMap((path) => (path.endsWith('.js') ? `dist/${path}` : []))

for (const name of PACKAGES) {
  const copy = `dist/vendor/${name}.js`
  await build({ input: name, platform: 'node', output: { file: copy, postBanner: licenceOf(name), comments: false } })
  for (const file of modules) {
    const text = readFileSync(file, 'utf8')
    const pointed = text.replace(new RegExp(`from ['"]${name}['"]`, 'g'), `from './${relative(dirname(file), copy)}'`)
    if (pointed !== text) writeFileSync(file, pointed)
  }
}

// A thread shares no module with the rest of the process, so it can have its own copy of each. It then needs nothing but
// its one file, and that is what Belay checks for before it starts work. Koffi is native, and optional.
const postBanner = THREAD_PACKAGES.map(licenceOf).join('\n')
for (const file of THREADS.map((name) => `dist/snapshot/${name}.js`)) {
  await build({
    input: file,
    platform: 'node',
    external: (id) => /^(node:|#|koffi$)/.test(id),
    output: { file, codeSplitting: false, comments: false, postBanner },
  })
}
