import { expect, test } from 'vitest'
import { startServer } from '../server/support.ts'
import { recipe } from './support.ts'

// Next.js answers 405 for a method that a route does not export.
test('the Next.js recipe exports every method that the API uses', async () => {
  const { send } = await startServer()
  const { paths } = (await send('GET', '/openapi.json')).body
  const used = Object.values(paths).flatMap((methods) => Object.keys(methods).map((name) => name.toUpperCase()))
  const exported = recipe('Next.js').files['app/api/[...path]/route.js'].match(/(?<=handle as )\w+/g)
  expect(new Set(exported)).toEqual(new Set(used))
})
