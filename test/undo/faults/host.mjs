// A process that runs Belay for a test, and takes its orders over IPC. Started as root, it becomes an ordinary user.
import faults from './inject.cjs'

const { dataDir, user, sandbox } = JSON.parse(process.argv[2])
if (user) {
  process.setgroups([])
  process.setgid(user)
  process.setuid(user)
}

const { Agent } = await import('belay-agent')
const { createRuntime, SqliteStore } = await import('belay-agent/session')
const { LocalFileSystemRuntime } = await import('belay-agent/snapshot')
const { scriptedModel } = await import('belay-agent/testing')
const { workspaceTools } = await import('belay-agent/tools')

/** The model runs its prompt as a shell command. A prompt that is a JSON object gives all of the call's arguments. */
const model = scriptedModel(({ prompt }) => {
  const { role, content } = prompt.at(-1)
  if (role === 'tool') return 'done'
  const { text } = content.at(-1)
  return { calls: [{ name: 'shell', args: text.startsWith('{"') ? JSON.parse(text) : { command: text } }] }
})
const agent = new Agent({ model, tools: workspaceTools({ sandbox }) })
// It outlives each runtime, because starting its threads costs more than an undo does.
const fileSystem = new LocalFileSystemRuntime({ root: dataDir })
let opened

async function open() {
  const store = new SqliteStore(`${dataDir}/sessions.db`)
  // SQLite does not write through node:fs, so each write to a session counts as one operation.
  const update = store.update.bind(store)
  store.update = async (...args) => {
    faults.reach('update', 'sessions.db')
    return update(...args)
  }
  return { store, runtime: await createRuntime({ agent, store, fileSystem, dataDir }) }
}

const orders = {
  arm: faults.arm,
  operations: faults.operations,

  /** Makes each SQL statement count as an operation too. */
  async countStatements() {
    const { prototype } = (await import('libsql')).default
    for (const name of ['prepare', 'exec']) {
      const original = prototype[name]
      prototype[name] = function (text) {
        faults.reach('sql', text.replace(/\s+/g, ' '))
        return original.call(this, text)
      }
    }
  },

  async query(text) {
    const database = new (await import('libsql')).default(`${dataDir}/sessions.db`)
    const rows = database.prepare(text).all()
    database.close()
    return rows
  },

  async runtime(method, ...args) {
    opened ??= await open()
    const value = await opened.runtime[method](...args)
    return method === 'createSession' ? undefined : value
  },

  async session(id, method, ...args) {
    opened ??= await open()
    const value = await (await opened.runtime.openSession(id))[method](...args)
    if (method !== 'prompt') return value
    const { status, error } = await value.result
    if (error) throw error
    return { status, messageId: value.messageId }
  },

  async close() {
    await opened?.runtime.close()
    await opened?.store.close()
    opened = undefined
  },
}

process.on('message', async ([order, ...args]) => {
  try {
    process.send({ value: await orders[order](...args) })
  } catch (error) {
    process.send({ error: { code: error.code, message: error.message } })
  }
})
process.on('disconnect', () => process.exit())
process.send({})
