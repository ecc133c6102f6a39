import { uuidv7 } from 'uuidv7'

/** A unique id that sorts by creation time, such as `msg_0193...`. */
export function newId(prefix: string): string {
  // The library builds its string digit by digit, and V8 keeps those pieces, a kilobyte of them, unless they are joined.
  return [prefix, uuidv7()].join('_')
}
