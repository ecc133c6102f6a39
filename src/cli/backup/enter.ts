import { BelayError, messageOf } from '../../messages/index.ts'
import { Presence } from '../../snapshot/index.ts'

/** Lists this process in the data folder. It is the first write there, so it finds a folder that cannot be used. */
export function enter(root: string, role: 'backup' | 'restore'): Presence {
  try {
    return new Presence(root, role)
  } catch (cause) {
    if (cause instanceof BelayError) throw cause
    const message = `The data folder ${root} cannot be written to (${messageOf(cause)}). Put that right, or check --data-dir.`
    throw new BelayError(`${role}-failed`, message, { cause })
  }
}
