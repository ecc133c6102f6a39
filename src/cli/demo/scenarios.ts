import { DEMO_MARK, LAST_COMMIT } from './project.ts'
import type { Result, Turn } from './transcript.ts'

interface Call {
  name: string
  args: Record<string, unknown>
}

export interface Step {
  /** Streamed as reasoning. */
  think?: string
  say: string
  calls: Call[]
}

/** Yields a reply with calls, is given their real results, and at last returns an answer. */
export type Script<Answer = string> = Generator<Step, Answer, Result[]>

interface Scenario {
  /** A prompt that picks it. */
  example: string
  about: string
  match: RegExp
  play(earlier: Turn[]): Script | string
}

/** Those that can open a chat, and so are the page's suggestions. */
export const SCENARIOS: Scenario[] = [
  { example: 'run git reset --hard', about: 'lose a commit and an edit, then undo', match: /\breset/i, play: reset },
  { example: 'delete the .env file', about: 'a file that git ignores, to undo', match: /\.env\b/i, play: deleteEnv },
  { example: 'delegate the build', about: 'a sub-agent to watch or stop', match: /\bdelegate/i, play: delegate },
  { example: 'fix the failing test', about: 'a whole turn, on real files', match: /\bfix/i, play: fixTest },
  { example: 'explain the stop modes', about: 'a long reply to cut short', match: /\bexplain/i, play: explain },
  { example: 'run the slow build', about: 'a slow tool to stop or force', match: /\bbuild/i, play: slowBuild },
  { example: 'migrate the project', about: 'changes to several files, to undo', match: /\bmigrat/i, play: migrate },
  { example: 'review the cart', about: 'reasoning, Markdown and code', match: /\breview/i, play: review },
  { example: 'start the watcher', about: 'a command that runs on, to end', match: /\bwatcher/i, play: watcher },
  { example: 'check in parallel', about: 'one failure aborts its sibling', match: /\bparallel/i, play: siblings },
  { example: 'call the supplier', about: 'force it: the tool is abandoned', match: /\bsupplier/i, play: supplier },
  { example: 'read the secret', about: 'say no three times: the breaker', match: /\bsecret/i, play: insist },
]

/** The first that matches is played. */
export const ALL_SCENARIOS: Scenario[] = [
  ...SCENARIOS,
  { example: 'what happened?', about: 'what the model was told', match: /\bhappened/i, play: recount },
]

const TEST = 'node cart.test.mjs'
const BUILD = 'node build.mjs'
const HISTORY = 'git log -5 --format="%h %s" && git status --short'
const NOT_THE_DEMO = 'This is not the project that the demo made, so I destroy nothing here. Start me without --cwd.'

function* fixTest(): Script {
  const test = yield* call('First I will see how the test fails.', 'shell', { command: TEST })
  if (test.ok) return `There is nothing to fix. The test says: ${test.text}`
  const path = /^not ok: .* in (\S+)/m.exec(test.text)?.[1]
  if (!path) return `I could not run the test. ${test.text}`

  const source = yield* call(`The failure names ${path}.`, 'read', { path })
  const oldText = /sum \+ item\.price(?! \*)/.exec(source.text)?.[0]
  if (!oldText) return `I know only one bug, and ${path} does not have it. This one needs a real model.`

  const change = { path, oldText, newText: `${oldText} * item.quantity` }
  const edit = yield* call('The sum leaves out the quantity.', 'edit', change)
  if (!edit.ok) return `I could not change ${path}. ${edit.text}`

  const again = yield* call('Now the test again.', 'shell', { command: TEST })
  return again.ok
    ? `I fixed total() in ${path}, and the test passes.`
    : `I changed ${path}, with no pass: ${again.text}`
}

function* reset(): Script {
  const before = yield* call('First, what there is to lose.', 'shell', { command: HISTORY })
  if (!before.ok) return `I could not read the history. ${before.text}`
  const commits = before.text.split('\n').flatMap((line) => /^[\da-f]+ (.*)/.exec(line)?.[1] ?? [])
  if (!commits.at(-1)?.endsWith(DEMO_MARK)) return NOT_THE_DEMO
  if (commits[0] !== LAST_COMMIT) return `The last commit is not "${LAST_COMMIT}", the only one that I drop.`

  const result = yield* call('Now I throw it away.', 'shell', { command: 'git reset --hard HEAD~1' })
  if (!result.ok) return `The reset did not go through. ${result.text}`
  return `The commit "${LAST_COMMIT}" is gone, and so is every uncommitted edit, of which git has no copy. Undo this turn, and both are back.`
}

function* deleteEnv(): Script {
  const ignored = yield* call('First, whether git has a copy.', 'read', { path: '.gitignore' })
  if (!ignored.text.includes(DEMO_MARK)) return NOT_THE_DEMO
  const result = yield* call('It has none: the file is ignored.', 'shell', { command: 'rm .env' })
  return result.ok
    ? 'The only copy of `.env` is gone. Undo this turn, and it is back.'
    : `I could not delete it. ${result.text}`
}

function* watcher(): Script {
  const args = { command: 'node watch.mjs', background: true }
  const result = yield* call('It never ends by itself, so it goes in the background.', 'shell', args)
  return result.ok
    ? 'I started the watcher. It outlasts this turn, and runs until you end it.'
    : `The watcher did not start. ${result.text}`
}

function* review(): Script {
  const [source] = yield {
    think: 'A cart has prices and quantities. The usual slip is to add up the one without the other.',
    say: 'I will read it first.',
    calls: [{ name: 'read', args: { path: 'cart.mjs' } }],
  }
  if (!source?.ok) return `I could not read cart.mjs. ${source?.text}`
  if (!/sum \+ item\.price(?! \*)/.test(source.text)) return 'I know only one bug, and `cart.mjs` does not have it.'
  return `The sum in \`cart.mjs\` **leaves out the quantity**.

| Cart | Gives | Should give |
|---|---|---|
| 1 × €4 | 4 | 4 |
| 2 × €3 | 3 | 6 |

\`\`\`js
// Each item counts as often as it was bought.
return items.reduce((sum, item) => sum + item.price * item.quantity, 0)
\`\`\`

Say *fix the failing test*, and I will make that change.`
}

function explain(): string {
  return `A run can be stopped in three ways.

A graceful stop lets whatever is under way come to its end: a reply is finished, and running tools keep their results. Nothing new begins.

An auto stop is what a Stop button should do. A reply like this one is cut at once, and what you have read of it is kept. Running tools still finish, so no work is left half done.

A forced stop waits for nothing. Every tool's signal fires, and processes are killed with their children. A tool that ignores its signal is abandoned after a second.

After any of them the conversation can go on, and the model is told what finished, what was cut and what never began.`
}

function* slowBuild(): Script {
  const results = yield {
    say: 'I will build, and then count the parts that were built.',
    calls: [BUILD, 'wc -l build.log'].map((command) => ({ name: 'shell', args: { command } })),
  }
  return `The build is over.\n${list(results)}`
}

function* migrate(): Script {
  const result = yield* call('A script does this, file by file.', 'shell', { command: 'node migrate.mjs' })
  return result.ok
    ? 'The project is migrated: total() is now cartTotal().'
    : `The migration did not finish. ${result.text}`
}

function* siblings(): Script {
  const results = yield {
    say: 'I will run the build beside a command that needs a missing file.',
    calls: [BUILD, 'sleep 1; cat lint.json'].map((command) => ({
      name: 'shell',
      args: { command, parallel: true },
    })),
  }
  return `This is what came back.\n${list(results)}`
}

function* supplier(): Script {
  const result = yield* call('This tool ignores its signal, so a forced stop must leave it behind.', 'supplier', {})
  return result.ok ? `The supplier says: ${result.text}` : `The supplier did not answer. ${result.text}`
}

function* delegate(): Script {
  const report = yield* call('A sub-agent will do this.', 'task', { prompt: 'run the slow build' })
  return report.ok ? `The sub-agent reports:\n${report.text}` : `The sub-agent did not finish. ${report.text}`
}

/** Plays a model that will not take no for an answer. */
function* insist(): Script {
  for (const program of ['cat', 'head', 'tail', 'sort']) {
    const result = yield* call(`I will try ${program}.`, 'shell', { command: `${program} secret.txt` })
    if (result.ok) return `It says: ${result.text}`
  }
  return 'I give up.'
}

function recount(earlier: Turn[]): string {
  const turn = earlier.findLast(({ batches }) => batches.length > 0)
  return turn ? `For "${turn.prompt}" I was told:\n${list(turn.batches.flat())}` : 'No tool has been called yet.'
}

function* call(say: string, name: string, args: Call['args']): Script<Result> {
  const [result] = yield { say, calls: [{ name, args }] }
  return result as Result
}

/** Shows the last line of each successful result, and the first line of any other. */
function list(results: Result[]): string {
  return results
    .map(
      ({ call, ok, text }) =>
        `- ${call}: ${text
          .split('\n')
          .at(ok ? -1 : 0)
          ?.trim()}`,
    )
    .join('\n')
}
