// A support agent waits for a manager across a restart, refunds an order, sends mail, and is undone.
// Each of the three stages is a process of its own: this file starts itself with the name of one.
import { fork } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { Agent, defineTool } from 'belay-agent'
import { createRuntime } from 'belay-agent/session'
import { scriptedModel } from 'belay-agent/testing'
import Database from 'libsql'
import { z } from 'zod'
import { startPayments } from './servers/payments.ts'

const [stage, dataDir = mkdtempSync(join(tmpdir(), 'belay-')), paymentsUrl] = process.argv.slice(2)
const shop = new Database(join(dataDir, 'shop.db'))

async function pay(path: string, body: object, key: string, signal: AbortSignal): Promise<void> {
  const headers = { 'idempotency-key': key }
  const response = await fetch(paymentsUrl + path, { method: 'POST', headers, body: JSON.stringify(body), signal })
  if (!response.ok) throw new Error(`The payments API answered ${response.status}.`)
}

const refund = defineTool({
  name: 'refund',
  description: 'Refunds an order',
  parameters: z.object({ order: z.int(), cents: z.int().positive() }),
  needsApproval: true,
  async execute({ order, cents }, { key, signal }) {
    await pay('/refunds', { cents }, key, signal)
    shop.prepare("UPDATE orders SET state = 'refunded', refund = ? WHERE id = ?").run(key, order)
    return 'Refunded.'
  },
  // `callKey` is the key that `execute` had, so this is right however far that got.
  async undo({ callKey }, { key, signal }) {
    await pay('/reversals', { refundKey: callKey }, key, signal)
    shop.prepare("UPDATE orders SET state = 'paid', refund = NULL WHERE refund = ?").run(callKey)
  },
})

const sendMail = defineTool({
  name: 'send_mail',
  description: 'Sends mail to a customer',
  parameters: z.object({ to: z.string(), text: z.string() }),
  irreversible: true,
  execute({ to, text }, { key }) {
    shop.prepare('INSERT OR IGNORE INTO outbox VALUES (?, ?, ?)').run(key, to, text)
    return 'Sent.'
  },
})

const replies = [
  { calls: [{ name: 'refund', args: { order: 7, cents: 4900 } }] },
  { calls: [{ name: 'send_mail', args: { to: 'ada@example.com', text: 'We have refunded order 7.' } }] },
]
const model = scriptedModel(({ prompt }) => replies[prompt.filter(({ role }) => role === 'tool').length] ?? 'Done.')
const agent = new Agent({ model, tools: [refund, sendMail], permissions: { mode: 'auto', durable: true } })

if (stage === 'ask') {
  const session = await (await createRuntime({ agent, dataDir })).createSession({ id: 'ticket' })
  const { waiting = [] } = await (await session.prompt('Order 7 came broken. Please refund it.')).result
  for (const { name, args } of waiting) console.log(`waiting for a manager: ${name} ${JSON.stringify(args)}`)
  process.stdout.write('', () => process.kill(process.pid, 'SIGKILL'))
} else if (stage === 'approve') {
  const runtime = await createRuntime({ agent, dataDir })
  const session = await runtime.openSession('ticket')
  for (const { requestId } of await session.pendingPermissions())
    await (await session.replyPermission(requestId, { reply: 'allow', by: 'the manager' })).result
  await runtime.close()
} else if (stage === 'undo') {
  const runtime = await createRuntime({ agent, dataDir })
  const session = await runtime.openSession('ticket')
  const [turn] = await session.log()
  const { report } = await session.revert({ messageId: turn?.messageId })
  for (const { message } of report.effects) console.log(`undone: ${message}`)
  for (const { message } of report.stays) console.log(`stays: ${message}`)
  await runtime.close()
} else {
  shop.exec(`CREATE TABLE orders (id INTEGER PRIMARY KEY, state TEXT, refund TEXT);
    CREATE TABLE outbox (key TEXT PRIMARY KEY, recipient TEXT, text TEXT);
    INSERT INTO orders VALUES (7, 'paid', NULL)`)
  const payments = await startPayments()
  const run = (stage: string) => once(fork(fileURLToPath(import.meta.url), [stage, dataDir, payments.url]), 'close')
  const show = (when: string) => {
    const query = 'SELECT state, (SELECT count(*) FROM outbox) AS mails FROM orders'
    const { state, mails } = shop.prepare(query).get() as { state: string; mails: number }
    console.log(`${when}: order ${state}, ${payments.paidBack()} cents paid back, ${mails} mail sent`)
  }
  await run('ask')
  await run('approve')
  show('after the restart')
  await run('undo')
  show('after the undo')
  payments.close()
  shop.close()
  rmSync(dataDir, { recursive: true })
}
