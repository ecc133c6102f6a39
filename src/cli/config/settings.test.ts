import fc from 'fast-check'
import ignore from 'ignore'
import { expect, test } from 'vitest'
import { ruleFor } from '../../permissions/index.ts'
import { flagsOfSettings, settingsOfFlags } from './flags.ts'
import { patternsFrom } from './paths.ts'
import { inForce, restrictionsOf } from './precedence.ts'
import { settingsIn } from './schema.ts'

const personal = (file) => settingsIn(JSON.stringify(file), { type: 'personal', name: 'mine' })
const project = (file, folder = '/app') => settingsIn(JSON.stringify(file), { type: 'project', name: 'theirs', folder })
const flagsOf = (...lists) => flagsOfSettings(inForce(lists.flat()), '/app')

test.each([
  ['{ "modle": "demo" }', 'F: "modle" is not a setting. Remove it, or use one of model, models, baseUrl'],
  ['{ "agent": "a.js", "workspace": "sh" }', /"agent" is not a setting.*\nF: "workspace" is not a setting/],
  ['{ "model": "gpt" }', '"model" must be PROVIDER/ID'],
  ['{ "baseUrl": "http://localhost" }', '"baseUrl" needs "model"'],
  ['{ "contextWindow": "200k" }', '"contextWindow" must be a whole number of tokens'],
  ['{ "permissions": { "deny": "shell" } }', '"permissions.deny" must be a list, such as ["shell(git *)"]'],
  ['{ "permissions": { "deny": ["shell(rm"] } }', /"permissions.deny\[0\]" is wrong: .* Write TOOL/],
  ['{ "permissions": { "mode": "yes" } }', 'must be one of "ask", "accept-edits", "auto"'],
  ['{ "sandbox": "on" }', '"sandbox" must be true, false or an object'],
  ['{ "sandbox": { "hosts": ["https://a.b"] } }', '"sandbox.hosts[0]" must be a host'],
  ['{ "sandbox": { "hide": ["*.pem"] } }', '"sandbox.hide[0]" must name one file or folder'],
  ['{ "sandbox": { "ports": [80] } }', 'must be a port from 1024'],
  ['{ "mcpServers": { "a": {} } }', '"mcpServers.a" needs a "command" or a "url"'],
  ['{ "mcpServers": { "a": { "__proto__": { "command": "sh" } } } }', '"__proto__" at line 1 cannot be a key'],
  ['{ "undo": {},\n"undo": {} }', '"undo" is repeated at line 2'],
  ['{ "model": "demo" "models": [] }', 'F cannot be read as JSON: comma expected at line 1, column 19'],
  ['null', 'F: the file must be an object'],
])('%s is refused', (text, message) => {
  expect(() => settingsIn(text, { type: 'personal', name: 'F' })).toThrow(message)
})

test("a file's address and window stay with its own model", () => {
  const mine = personal({ model: 'openai-compatible/a', baseUrl: 'http://localhost', contextWindow: 9 })
  const under = (model) => flagsOf(mine, settingsOfFlags({ model }))
  expect(under(undefined)).toMatchObject({ baseUrl: 'http://localhost', contextWindow: 9 })
  expect(under('openai-compatible/b')).toMatchObject({ baseUrl: 'http://localhost', contextWindow: undefined })
  expect(under('anthropic/a')).toMatchObject({ baseUrl: undefined, contextWindow: undefined })
})

const modes = ['ask', 'accept-edits', 'auto']
const some = (...items) => fc.subarray(items)
const optional = (shape) => fc.record(shape, { requiredKeys: [] })
const files = optional({
  model: fc.constantFrom('demo', 'openai/a'),
  maxRepeats: fc.constantFrom(2, 'off'),
  permissions: optional({ mode: fc.constantFrom(...modes), allow: some('edit', 'shell'), deny: some('read', 'grep') }),
  mcpServers: fc.dictionary(fc.constantFrom('a', 'b'), fc.constantFrom({ command: 'x' }, { disabled: true })),
  sandbox: fc.oneof(
    fc.boolean(),
    optional({ write: some('/'), hide: some('/a', '/b'), hosts: some('*'), ports: some(3000) }),
  ),
  undo: optional({ skip: some('*'), cover: some('a') }),
})

test('no project lifts a restriction, and an untrusted one changes nothing else', () => {
  const denied = ({ configuredRules }) => configuredRules.filter(({ rule }) => rule.action === 'deny')
  const granted = ({ configuredMode, sandbox, sandboxHide, configuredRules, ...rest }) => ({
    ...rest,
    allowed: configuredRules.filter(({ rule }) => rule.action === 'allow'),
  })
  const laxness = ({ configuredMode = 'accept-edits' }) => modes.indexOf(configuredMode)
  const property = fc.property(files, files, (own, other) => {
    const [mine, theirs] = [personal(own), project(other)]
    const [alone, untrusted] = [flagsOf(mine), flagsOf(mine, restrictionsOf(theirs, mine))]
    expect(granted(untrusted)).toEqual(granted(alone))
    expect(laxness(untrusted)).toBeLessThanOrEqual(laxness(alone))
    for (const both of [untrusted, flagsOf(mine, theirs)]) {
      expect(denied(both)).toEqual(expect.arrayContaining(denied(alone)))
      expect(both.sandboxHide ?? []).toEqual(expect.arrayContaining(alone.sandboxHide ?? []))
      expect(Boolean(both.sandbox)).toBe(Boolean(own.sandbox || other.sandbox))
    }
  })
  fc.assert(property, { seed: 1 })
})

test("a project's rule matches from below, in a folder whose name looks like a glob", async () => {
  const folder = '/my [app] (1)+é'
  const worktree = `${folder}/pkg`
  const { configuredRules } = flagsOfSettings(project({ permissions: { deny: ['*(pkg/keys/)'] } }, folder), worktree)
  const rules = configuredRules.map(({ rule }) => rule)
  const verdictOn = (path) => ruleFor(rules, { name: 'read', args: { path }, worktree })
  expect([await verdictOn('keys/a'), await verdictOn('a')]).toEqual(['deny', undefined])
})

test("undo's patterns match the same files from a folder below", () => {
  const path = (...names) =>
    fc.array(fc.constantFrom(...names), { minLength: 1, maxLength: 3 }).map((all) => all.join('/'))
  const pattern = fc.tuple(fc.constantFrom('', '/'), path('pkg', 'a', 'b', '*'), fc.constantFrom('', '/'))
  const property = fc.property(pattern, path('a', 'b'), (parts, file) => {
    const text = parts.join('')
    const below = ignore().add(patternsFrom('/app', '/app/pkg', text))
    fc.pre(!ignore().add(text).ignores('pkg/'))
    expect(below.ignores(file)).toBe(ignore().add(text).ignores(`pkg/${file}`))
  })
  fc.assert(property, { seed: 1, numRuns: 300 })
})
