import { expect, it } from 'vitest'
import { Editor } from './editor.ts'

function editorWith(earlier, draft) {
  const editor = new Editor()
  for (const prompt of earlier) editor.history.add(prompt)
  editor.insert(draft)
  const press = (...keys) => {
    for (const key of keys) editor.press({ name: key.replace('^', ''), ctrl: key.startsWith('^') })
    return editor.text
  }
  return { editor, press }
}

it('keeps the draft and each edit while earlier prompts are looked at', () => {
  const { editor, press } = editorWith(['first', 'second'], 'my draft')
  expect(press('home', 'up')).toBe('second')
  editor.insert('!')
  expect(press('^p', 'up')).toBe('first')
  expect(press('down')).toBe('second!')
  expect(press('^n', 'down')).toBe('my draft')
  press('up', 'up')
  expect(editor.submit()).toBe('first')
  expect([press('up'), press('up'), press('up')]).toEqual(['first', 'my draft', 'second'])
})

it('moves between the lines of a draft before it leaves it, and never into the middle of a character', () => {
  const { editor, press } = editorWith(['earlier'], '😀😀😀\n\nab\ncd')
  press('up', '^a')
  editor.insert('[')
  press('^e')
  editor.insert(']')
  press('up', 'up', 'right')
  editor.insert('|')
  press('down', 'down', 'down', 'down')
  editor.insert('>')
  expect(editor.text).toBe('😀|😀😀\n\n[ab]\n>cd')
  expect(press('up', 'up', 'up', 'up')).toBe('earlier')
})
