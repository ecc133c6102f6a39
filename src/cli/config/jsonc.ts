import { type JSONVisitor, parse, printParseErrorCode, visit } from 'jsonc-parser'
import { literal } from './notices.ts'

interface JsoncOptions {
  /** Refuses a key that would be lost: one that is repeated, or `__proto__`. */
  strict?: boolean
  allowEmptyContent?: boolean
}

/** JSON as editors allow it, with comments and trailing commas. An error quotes no value, as the file may hold keys. */
export function parseJsonc(text: string, { strict, allowEmptyContent }: JsoncOptions = {}): unknown {
  const options = { allowTrailingComma: true, allowEmptyContent }
  const keysOfObjects: Set<string>[] = []
  const visitor: JSONVisitor = {
    onObjectBegin: () => void keysOfObjects.push(new Set()),
    onObjectEnd: () => void keysOfObjects.pop(),
    onObjectProperty(key, _offset, _length, line) {
      const keys = keysOfObjects.at(-1)
      if (strict && keys?.has(key)) throw new Error(`${literal(key)} is repeated at line ${line + 1}. Join the two.`)
      if (strict && key === '__proto__') throw new Error(`"__proto__" at line ${line + 1} cannot be a key. Remove it.`)
      keys?.add(key)
    },
    onError(code, _offset, _length, line, column) {
      const what = printParseErrorCode(code)
        .replace(/\B[A-Z]/g, ' $&')
        .toLowerCase()
      throw new Error(`${what} at line ${line + 1}, column ${column + 1}.`)
    },
  }
  visit(text, visitor, options)
  return parse(text, undefined, options)
}
