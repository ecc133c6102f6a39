import { uuidv7 } from 'uuidv7'

/** A unique id that sorts by creation time, such as `msg_0193...`. */
export function newId(prefix: string): string {
  return `${prefix}_${uuidv7()}`
}
