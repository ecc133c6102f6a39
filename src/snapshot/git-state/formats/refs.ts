// The text of refs and of `packed-refs`. See gitrepository-layout(5).

export type ObjectFormat = 'sha1' | 'sha256'

/** Values by full name. A value is an object id, or `ref: <name>` for a symbolic ref. */
export type Refs = Record<string, string>

export function isObjectId(text: string | undefined): text is string {
  return text !== undefined && /^[0-9a-f]{40}([0-9a-f]{24})?$/.test(text) && /[^0]/.test(text)
}

export function hashBytesOf(format: ObjectFormat): number {
  return format === 'sha1' ? 20 : 32
}

export function nullIdOf(format: ObjectFormat): string {
  return '00'.repeat(hashBytesOf(format))
}

/** The ref that a symbolic ref names, or `undefined` for any other value. */
export function targetOf(value: string | undefined): string | undefined {
  return value?.startsWith('ref: ') ? value.slice(5) : undefined
}

/** The object that a value leads to. There is none for an unborn branch. */
export function resolveRef(refs: Refs, value: string | undefined, depth = 0): string | undefined {
  const target = targetOf(value)
  if (target === undefined) return isObjectId(value) ? value : undefined
  return depth < 5 && Object.hasOwn(refs, target) ? resolveRef(refs, refs[target], depth + 1) : undefined
}

export function shortNameOf(ref: string): string {
  return ref.replace(/^refs\/(heads|tags|remotes)\//, '')
}

/** Returns `undefined` for a file that is not a ref, which git ignores too. */
export function parseLooseRef(data: Buffer): string | undefined {
  const value = data.toString().trim()
  return isObjectId(value) || /^ref: \S+$/.test(value) ? value : undefined
}

export function parsePackedRefs(data: Buffer): Refs {
  const refs: Refs = {}
  for (const [, id = '', name = ''] of data.toString().matchAll(/^([0-9a-f]{40,64}) (refs\/.+)$/gm)) refs[name] = id
  return refs
}

/** With no header line, git sorts the refs and peels the tags itself. */
export function formatPackedRefs(refs: readonly (readonly [name: string, id: string])[]): Buffer {
  return Buffer.from(refs.map(([name, id]) => `${id} ${name}\n`).join(''))
}

/** Removes refs, each with the `^` line that peels it, and keeps every other byte. */
export function withoutPackedRefs(data: Buffer, names: ReadonlySet<string>): Buffer {
  const keep = (lines: string, name: string): string => (names.has(Buffer.from(name, 'latin1').toString()) ? '' : lines)
  return Buffer.from(data.toString('latin1').replace(/^[0-9a-f]+ (.+)\n(?:\^.*\n)?/gm, keep), 'latin1')
}
