import { Agent } from '../../../src/exports/core.ts'
import { scriptedModel } from '../../../src/exports/testing.ts'
import { tool } from '../../support/runs.ts'
import { scratchDir } from '../../support/scratch.ts'
import { startRuntime } from '../../support/sessions.ts'
import { obey } from '../support.ts'

export const call = (name, args = {}) => ({ name, args })
export const book = (what) => call('book', { what })
export const obedient = (options, requests = []) =>
  new Agent({ model: scriptedModel((request) => requests.push(request.prompt) && obey(request)), ...options })
export const stepsOf = (...steps) => JSON.stringify(steps.map((step) => [step].flat()))

/** Tools that note all that they do in `did`, and each hook's arguments in `seen`. `world.before` runs first in a hook. */
export function newWorld() {
  const world = { did: [], seen: [], before: () => {} }
  const hook = (verb) => async (past, ctx) => {
    world.seen.push({ verb, ...past, key: ctx.key, context: ctx.context })
    await world.before(verb, past.args.what, ctx)
    world.did.push(`${verb} ${past.args.what}`)
    return { details: { by: ctx.key } }
  }
  const execute = async ({ what }, ctx) => {
    world.seen.push({ verb: 'do', key: ctx.key })
    world.did.push(`do ${what}`)
    await world.before('do', what, ctx)
    return { content: 'ok', details: { by: ctx.key } }
  }
  world.book = tool('book', execute, { undo: hook('undo'), redo: hook('redo') })
  world.tools = [
    world.book,
    tool('refund', execute, { undo: hook('undo') }),
    tool('mail', execute, { irreversible: true }),
    tool('post', execute),
    tool('look', () => 'seen', { readOnly: true }),
  ]
  world.compensated = () => world.did.filter((line) => !line.startsWith('do '))
  return world
}

/** A session whose prompts list its calls. Each `deploy` is a new runtime on the same database. */
export async function startDesk({ world = newWorld(), tools = [], agent = {}, worktree } = {}) {
  const [dataDir, requests] = [scratchDir(), []]
  const desk = {
    world,
    dataDir,
    async deploy(given = obedient({ tools: [...world.tools, ...tools], ...agent }, requests)) {
      await desk.runtime?.close()
      const isFirst = !desk.runtime
      desk.runtime = await startRuntime(given, { dataDir })
      desk.session = await (isFirst
        ? desk.runtime.createSession({ id: 's', worktree, metadata: { user: 'stored' } })
        : desk.runtime.openSession('s'))
    },
    async turn(...steps) {
      const run = await desk.session.prompt(stepsOf(...steps))
      await run.result
      return { messageId: run.messageId }
    },
    /** What the model reads of the user and of Belay with the next prompt, but for the prompts. */
    async told(session = desk.session) {
      await (await session.prompt('[]')).result
      const texts = requests.at(-1).flatMap(({ role, content }) => (role === 'user' ? content : []))
      return texts.flatMap(({ text }) => (text.startsWith('[') ? [] : text)).join('\n')
    },
  }
  await desk.deploy()
  return desk
}

export const messagesOf = (items) => items.map(({ message }) => message)
