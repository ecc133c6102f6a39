// Is only compiled, by docs.test.ts: an agent's context and output types reach through its sessions.
import { Agent, type PrepareStep, type Run, type RunResult, type StopWhen } from 'belay-agent'
import { createApp } from 'belay-agent/server'
import { createRuntime, type Runtime, type RuntimeOptions, type Session } from 'belay-agent/session'
import { connectRuntime, startWorker } from 'belay-agent/temporal'
import { toUIMessageStreamResponse } from 'belay-agent/ui'
import { expectTypeOf } from 'vitest'

type User = { userId: string }
type Verdict = { passed: boolean }
const context: User = { userId: 'u1' }
const output = z.object({ passed: z.boolean() })

const judge = new Agent<User, Verdict>({
  model,
  output,
  fallbackModels: [model],
  system: async ({ userId }, signal) => `${userId} ${signal.aborted}`,
  prepareStep(info) {
    expectTypeOf(info.context).toEqualTypeOf<User>()
  },
  stopWhen: ({ context }) => context.userId === '',
})

// Both types are inferred where a hook names the context.
const prepareStep: PrepareStep<User> = async ({ step }) => (step > 1 ? { activeTools: [] } : undefined)
const stopWhen: StopWhen<User> = ({ usage }) => usage.outputTokens > 9
expectTypeOf(new Agent({ model, output, prepareStep, stopWhen })).toEqualTypeOf<Agent<User, Verdict>>()

const typed = await createRuntime({ agent: judge })
expectTypeOf(typed).toEqualTypeOf<Runtime<User, Verdict>>()
expectTypeOf(await createRuntime({ agent: () => judge })).toEqualTypeOf<Runtime<User, Verdict>>()
expectTypeOf(await createRuntime({ agent: async ({ title }) => judge.with({ name: title }) })).toEqualTypeOf<
  Runtime<User, Verdict>
>()

const first = await typed.createSession()
for (const each of [first, await typed.openSession(id), await first.fork()]) {
  expectTypeOf(each).toEqualTypeOf<Session<User, Verdict>>()
  expectTypeOf((await (await each.prompt('Judge.', { context })).result).output).toEqualTypeOf<Verdict | undefined>()
  expectTypeOf(await each.compact()).toEqualTypeOf<RunResult<Verdict>>()
  expectTypeOf(await each.replyPermission(id, { reply: 'allow', context })).toEqualTypeOf<Run<Verdict>>()
  expectTypeOf(await each.replyResult(id, 'Blue.', { context })).toEqualTypeOf<Run<Verdict>>()
  // @ts-expect-error The context has another type.
  await each.prompt('Judge.', { context: { userId: 1 } })
  // @ts-expect-error The context has another type.
  await each.replyPermission(id, { reply: 'allow', context: 'u1' })
}

// Code that was written before sessions had type parameters.
const plainRuntime: Runtime = typed
const plainSession: Session = first
const plainRun: Run = await first.prompt('Judge.')
const plainResult: RunResult = await first.compact()
const plainOptions: RuntimeOptions<User> = { agent: judge }
await createRuntime(plainOptions)
await createRuntime<User>({ agent: judge })
await plainSession.replyPermission(id, 'allow')
toUIMessageStreamResponse(plainRun)
createApp({ runtime: typed, token })
createApp({ runtime: plainRuntime, token })
createApp({ runtime: await connectRuntime({ store, address }), token })
await startWorker({ agent: judge, store, address })
await startWorker<User>({ agent: async () => judge, store, address })
new Agent<User>({ model, system: ({ userId }) => `${userId} ${plainResult.text}` })
