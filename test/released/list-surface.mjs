// Prints all that is public in a built checkout, as lines of the form "subject: name name name".
// surface.txt is its output for commit 313a55b:
//
//   node test/released/list-surface.mjs CHECKOUT > test/released/surface.txt
import { execFile } from 'node:child_process'
import { readFileSync, realpathSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { API, SymbolFlags } from 'typescript/sync'
import { fileOfEntry, importEntry } from './checkout.mjs'

if (!process.argv[2]) throw new Error('Give the path of a built checkout.')
const checkout = realpathSync(process.argv[2])
const manifest = JSON.parse(readFileSync(join(checkout, 'package.json'), 'utf8'))
const entries = Object.keys(manifest.exports)
  .filter((key) => key !== './package.json')
  .map((key) => manifest.name + key.slice(1))

/** The names that each subject has. */
const surface = new Map()

function add(subject, names) {
  if (names.length > 0) surface.set(subject, new Set([...(surface.get(subject) ?? []), ...names]))
}

async function addValues() {
  for (const entry of entries) add(`${entry} values`, Object.keys(await importEntry(checkout, entry)))
}

/** Reads the built declarations, which leave out what is marked as internal. */
function addTypes() {
  const files = entries.map((entry) => fileOfEntry(checkout, entry).replace(/\.js$/, '.d.ts'))
  const api = new API({ cwd: checkout })
  const { options } = api.parseConfigFile(join(checkout, 'tsconfig.json'))
  const program = api.createProgram(files, options)
  const { checker } = program.getProject()

  // Members that come from Error, or from another package, change with the versions of those.
  const isBuilt = ({ path }) => path.toLowerCase().startsWith(join(checkout, 'dist').toLowerCase())
  const isOwn = ({ name, declarations }) => !/^(#|__)/.test(name) && declarations.some(isBuilt)
  const membersOf = (type) => {
    if (type.isUnionType()) return type.getTypes().flatMap(membersOf)
    if (type.isStringLiteralType()) return [`'${type.value}'`]
    return checker
      .getPropertiesOfType(type)
      .filter(isOwn)
      .map(({ name }) => name)
  }

  for (const [index, entry] of entries.entries()) {
    const module = checker.getSymbolAtLocation(program.getSourceFile(files[index]))
    for (const exported of checker.getExportsOfModule(module)) {
      const { name } = exported
      const symbol = exported.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(exported) : exported
      if (symbol.flags & SymbolFlags.Value) add(`${entry} ${name} statics`, membersOf(checker.getTypeOfSymbol(symbol)))
      if (!(symbol.flags & SymbolFlags.Type)) continue
      add(`${entry} types`, [name])
      add(`${entry} ${name} members`, membersOf(checker.getDeclaredTypeOfSymbol(symbol)))
    }
  }
  api.close()
}

/** An object also has internal members, so only those that its type declares are listed. */
function addObject(subject, object, type) {
  const declared = [...(surface.get(`${type} members`) ?? [])].filter((name) => name in object)
  const symbols = ['asyncIterator', 'asyncDispose'].filter((name) => Symbol[name] in object)
  add(subject, [...declared, ...symbols.map((name) => `Symbol.${name}`)])
}

async function addObjectsAndRoutes() {
  const { Agent } = await importEntry(checkout, 'belay-agent')
  const { createClient } = await importEntry(checkout, 'belay-agent/client')
  const { createApp } = await importEntry(checkout, 'belay-agent/server')
  const { createRuntime, MemoryStore } = await importEntry(checkout, 'belay-agent/session')
  const { scriptedModel } = await importEntry(checkout, 'belay-agent/testing')

  const agent = new Agent({ model: scriptedModel(() => 'Hello.') })
  // A session without a worktree writes nothing to the data folder.
  const runtime = await createRuntime({ agent, store: new MemoryStore(), dataDir: join(tmpdir(), 'belay-unused') })
  const session = await runtime.createSession()
  const runs = { 'agent.run()': agent.run('Hi'), 'session.prompt()': await session.prompt('Hi') }
  const app = createApp({ runtime, token: 'a-token-that-is-long-enough' })
  const client = createClient({ baseUrl: '/', fetch: app.request })

  addObject('createRuntime() result', runtime, 'belay-agent/session Runtime')
  addObject('createSession() result', session, 'belay-agent/session Session')
  addObject('createClient() result', client, 'belay-agent/client Client')
  for (const [source, run] of Object.entries(runs)) {
    addObject(`${source} result`, run, 'belay-agent Run')
    await run.result
  }
  for (const { method, path } of app.routes) {
    // Wildcards are fallbacks, and the name of a parameter is no part of a URL.
    if (!path.includes('*')) add(`route ${path.replace(/:[^/]+/g, '{}')}`, [method])
  }
  await runtime.close()
}

async function addCommand(words) {
  const bin = join(checkout, manifest.bin.belay)
  const { stdout } = await promisify(execFile)(process.execPath, [bin, ...words, '--help'])
  const [options, commands = ''] = stdout.split('\nCommands:\n')
  const subject = ['belay', ...words].join(' ')

  for (const option of options.split(/\n {2}(?=-)/).slice(1)) {
    const [, short, long, value] = option.match(/^(?:(-\w), )?(--[\w-]+)( [<[])?/)
    const choices = option.match(/\(choices:([^)]*)/)?.[1].match(/(?<=")[\w-]+(?=")/g) ?? []
    const forms = [long, short && `${short},${long}`, value && `${long}=`, ...choices.map((one) => `${long}=${one}`)]
    add(`${subject} flags`, forms.filter(Boolean))
  }
  const names = commands.match(/(?<=^ {2})[a-z][\w-]*/gm) ?? []
  add(`${subject} commands`, names)
  await Promise.all(names.filter((name) => name !== 'help').map((name) => addCommand([...words, name])))
}

add('package.json exports', Object.keys(manifest.exports))
add('package.json bin', Object.keys(manifest.bin))
addTypes()
await Promise.all([addValues(), addObjectsAndRoutes(), addCommand([])])

const lines = [...surface].map(([subject, names]) => `${subject}: ${[...names].sort().join(' ')}`)
console.log(lines.sort().join('\n'))
