import { V7Generator } from 'uuidv7'

/** The library asks the system for eight numbers at a time, which is a twentieth of what a step costs. */
const randomNumbers = new Uint32Array(256)
let left = 0

const generator = new V7Generator({
  nextUint32(): number {
    if (left === 0) left = crypto.getRandomValues(randomNumbers).length
    return randomNumbers[--left] as number
  },
})

/** A unique id that sorts by creation time, such as `msg_0193...`. */
export function newId(prefix: string): string {
  // The library builds its string digit by digit, and V8 keeps those pieces, a kilobyte of them, unless they are joined.
  return [prefix, generator.generate().toString()].join('_')
}
