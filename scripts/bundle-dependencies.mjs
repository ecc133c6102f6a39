// Each start of a command or of a snapshot thread would otherwise find and link hundreds of small modules.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, relative } from 'node:path'
import { build } from 'rolldown'

/** Packages of many modules. None of their objects crosses the public API, so a private copy cannot be told apart. */
const PACKAGES = ['kysely', 'diff']
const THREADS = ['worker/main', 'write-log/recorder/main', 'write-log/recorder/thread']

const licenceOf = (name) => `/*! ${name}\n\n${readFileSync(`node_modules/${name}/LICENSE`, 'utf8')}*/`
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

// A thread shares no module with the rest of the process, so it can have its own copy of each.
for (const file of THREADS.map((name) => `dist/snapshot/${name}.js`)) {
  await build({
    input: file,
    platform: 'node',
    external: (id) => (/^[\w@]/.test(id) && id !== file) || id.includes('/vendor/'),
    output: { file, codeSplitting: false, comments: false },
  })
}
