// Cold start. The second figure also catches what a runtime loads lazily on its first request.
import { now } from '../mock-server.mjs'
import { load, type Scenario } from './kit.ts'

export const measure: Scenario = async (target) => {
  const before = now()
  const bench = await load(target)
  const imported = now()
  let text = ''
  await bench.start({}, { onDelta: (delta) => (text += delta) }).run.done
  const replied = now()

  if (!text) throw new Error('no reply')
  return { 'import, ms': imported - before, 'import and first reply, ms': replied - before }
}
