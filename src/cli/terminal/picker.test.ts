import { setImmediate } from 'node:timers/promises'
import fc from 'fast-check'
import stringWidth from 'string-width'
import { expect, test } from 'vitest'
import { Picker } from './picker.ts'

test('fits any window, and Enter takes the row that is highlighted', async () => {
  const label = fc.string({ unit: fc.constantFrom('a', 'b', ' ', '語', 'é'), maxLength: 80, size: 'max' })
  const keys = fc.array(fc.constantFrom('up', 'down', 'home', 'end', 'pagedown', 'pageup', 'backspace', 'a', 'b'))
  const size = fc.record({ columns: fc.integer({ min: 20, max: 200 }), rows: fc.integer({ min: 2, max: 50 }) })
  const property = fc.asyncProperty(fc.array(label), keys, size, async (labels, pressed, { columns, rows }) => {
    const choices = labels.map((text, value) => ({ value, label: `${value} ${text}`, detail: text }))
    let chosen: number | undefined
    const options = { title: 'Which one of all these?', choices, keys: 'Keys', preview: async () => labels }
    const picker = new Picker(
      options,
      (value) => (chosen = value),
      () => {},
    )
    for (const name of pressed) picker.press(name, { name, sequence: name.length === 1 ? name : '' })
    await setImmediate()
    const drawn = picker.layout(columns, rows).rows
    expect(drawn.length).toBeLessThanOrEqual(rows)
    expect(Math.max(...drawn.map((row) => stringWidth(row)))).toBeLessThanOrEqual(columns)
    picker.press('return', {})
    expect(chosen?.toString()).toBe(/^❯ (\d+)/m.exec(drawn.join('\n'))?.[1])
  })
  await fc.assert(property, { seed: 1, numRuns: 30 })
})

test('takes no Enter for a preview that has not been drawn, or that failed', async () => {
  const chosen = []
  const preview = async (value) => (value === 'bad' ? Promise.reject(new Error('No preview')) : [value])
  const choices = ['good', 'bad', 'harmless'].map((value) => ({ value, label: value }))
  const picker = new Picker(
    { title: '', keys: '', choices, preview, needsPreview: (value) => value !== 'harmless' },
    (value) => chosen.push(value),
    () => {},
  )
  for (const move of ['down', 'up']) {
    picker.press(move, {})
    await setImmediate()
    picker.press('return', {})
    expect(chosen).toEqual([])
    picker.layout(80, 24)
    picker.press('return', {})
  }
  expect(chosen).toEqual(['good'])
  for (const key of ['end', 'return']) picker.press(key, {})
  expect(chosen).toEqual(['good', 'harmless'])
})
