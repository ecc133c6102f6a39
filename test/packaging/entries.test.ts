import { execFile } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { promisify } from 'node:util'
import { build } from 'rolldown'
import { describe, expect, test } from 'vitest'
import { VERSION } from '../../src/messages/index.ts'
import { NODE_FLAGS } from '../support/node.ts'

const manifest = JSON.parse(readFileSync('package.json', 'utf8'))
const ENTRIES = Object.keys(manifest.exports)
  .filter((path) => path !== './package.json')
  .map((path) => `belay-agent${path.slice(1)}`)

/** The folders under dist/ that each entry may load from, besides `exports`, `messages` and the packages' copies. */
const CORE = ['core.js', 'scope', 'model', 'permissions', 'executor', 'record', 'undo', 'agent']
const SNAPSHOT = [...CORE, 'process', 'workspace/background.js', 'workspace/commands', 'snapshot']
const SESSION = [...SNAPSHOT, 'workspace/key', 'store/(?!postgres)', 'session']
const OWN_CODE = {
  'belay-agent': CORE,
  'belay-agent/models': ['integrations/chat-completions'],
  'belay-agent/tools': [...CORE, 'process', 'workspace', 'tools', 'integrations/(ai-tools|media)'],
  'belay-agent/session': [...SESSION, 'blocks'],
  'belay-agent/snapshot': SNAPSHOT,
  'belay-agent/workspace': [...CORE, 'workspace/entries', 'remote/(?!far)'],
  'belay-agent/server': [...CORE, 'process/package-files/index', 'integrations/(index|ui|ag-ui)', 'server'],
  'belay-agent/client': ['client'],
  'belay-agent/ui': ['integrations/ui'],
  'belay-agent/testing': [...CORE, 'testing'],
  'belay-agent/mcp': [...CORE, 'process', 'tools/check-image', 'integrations/(mcp|media)'],
  'belay-agent/otel': [...CORE, 'integrations/otel'],
  'belay-agent/postgres': [...CORE, 'store/(?!sqlite|memory)'],
  'belay-agent/temporal': [...SESSION, 'store/postgres', 'integrations/temporal'],
}

/** The entry's row in docs/bundling.md. */
function documented(entry) {
  const row = readFileSync('docs/bundling.md', 'utf8')
    .split('\n')
    .find((line) => line.startsWith(`| \`${entry}\` |`))
  const [, , atOnce, later] = row.split('|').map((cell) => cell.match(/(?<=`)[@\w][\w@/-]*(?=`)/g) ?? [])
  const ofCore = row.includes("the core's") ? documented('belay-agent').later : []
  return { atOnce: ['uuidv7', ...atOnce], later: [...later, ...ofCore] }
}

function packagesIn(specifiers) {
  const names = specifiers.map(
    (name) => name.replace(/.*\/vendor\/(\w+)\.js$/, '$1').match(/^(@[\w-]+\/)?[\w:-]+/)?.[0],
  )
  return new Set(names.filter((name) => name && !name.startsWith('node:')))
}

/** What Belay's own modules import as Node loads the entry, each with the URL that it led to. */
async function loadedBy(entry) {
  const hook = `export async function resolve(name, context, next) {
    const found = await next(name, context)
    if (!context.parentURL.includes('/node_modules/')) process._rawDebug(name, found.url)
    return found
  }`
  const program = `
    import { register } from 'node:module'
    register(${JSON.stringify(`data:text/javascript,${encodeURIComponent(hook)}`)})
    await import('${entry}')`
  const { stderr } = await promisify(execFile)(process.execPath, [...NODE_FLAGS, '--input-type=module', '-e', program])
  const [, ...lines] = stderr.trim().split('\n')
  return lines.map((line) => line.split(' '))
}

/** Every package and Node module that a bundler meets in Belay's own files, in lazy imports too. */
async function reachedFrom(entry) {
  const reached = []
  const external = (id, importer) => Boolean(importer) && /^[\w@]|\/vendor\//.test(id) && reached.push(id) > 0
  const input = manifest.exports[entry.replace('belay-agent', '.')]
  const resolve = { conditionNames: ['module', 'import', 'default'] }
  await build({ input, platform: 'neutral', resolve, external, treeshake: false, write: false })
  return reached
}

describe.each(ENTRIES)('%s', (entry) => {
  test('loads only its own part of Belay, and the packages that the docs name', async () => {
    const loaded = await loadedBy(entry)
    const allowed = new RegExp(`/dist/(${['exports', 'messages', 'vendor', ...OWN_CODE[entry]].join('|')})`)
    expect(loaded.filter(([name, url]) => name.startsWith('.') && !allowed.test(url))).toEqual([])
    expect(packagesIn(loaded.map(([name]) => name))).toEqual(new Set(documented(entry).atOnce))
  })

  test('leads a bundler only to the packages that the docs name', async () => {
    const { atOnce, later } = documented(entry)
    expect(packagesIn(await reachedFrom(entry))).toEqual(new Set([...atOnce, ...later]))
  })
})

test.each(['belay-agent/client', 'belay-agent/ui'])('%s imports nothing from Node', async (entry) => {
  expect((await reachedFrom(entry)).filter((name) => name.startsWith('node:'))).toEqual([])
})

test('the version that Belay reports is that of its package', () => {
  expect(VERSION).toBe(manifest.version)
})
