import type { JSONObject } from '@ai-sdk/provider'
import type { CallDelta } from './wire.ts'

export interface Call {
  index: number | undefined
  /** It is empty if the server gave none. */
  id: string
  name: string
  /** The JSON text so far. */
  args: string
  extra: JSONObject | undefined
  /** The server has sent the arguments anew, so what follows does not add to what was streamed. */
  isRestated?: true
}

/**
 * Puts a reply's calls together. By the protocol, `index` says which call a piece belongs to. Real servers also leave
 * it out, give every call 0, or count pieces with it. They send no id, or a new one with each piece, and repeat the name.
 */
export class Calls {
  readonly all: Call[] = []

  /** Returns the call that the piece belongs to, and the text that it adds to the arguments. */
  add(delta: CallDelta): { call: Call; text: string } {
    const given = delta.function?.arguments ?? ''
    const piece: Call = {
      index: delta.index ?? undefined,
      id: delta.id ?? '',
      name: delta.function?.name ?? '',
      args: typeof given === 'string' ? given : JSON.stringify(given),
      extra: delta.extra_content ?? undefined,
    }
    const call = this.#callOf(piece)
    if (!call) {
      this.all.push(piece)
      return { call: piece, text: piece.args }
    }
    call.id ||= piece.id
    call.extra ??= piece.extra
    if (piece.name && piece.name !== call.name) call.name += piece.name
    // Some servers begin with `{}`, and some end by sending the arguments again, whole.
    const isRestated = restates(call, piece)
    if (isRestated && call.args !== '{}') call.isRestated = true
    call.args = isRestated ? piece.args : call.args + piece.args
    return { call, text: call.isRestated ? '' : piece.args }
  }

  #callOf(piece: Call): Call | undefined {
    const { index, id, name } = piece
    const atIndex = this.all.filter((call) => index === undefined || call.index === index)
    const withId = id ? atIndex.findLast((call) => call.id === id) : undefined
    const call = withId ?? atIndex.at(-1)
    if (!call) {
      const last = this.all.at(-1)
      const goesOn = !name && last && (id ? id === last.id : piece.args && !isWhole(last.args))
      return goesOn ? last : undefined
    }
    if (!name || !call.name) return call
    const isOtherName = name !== call.name
    if (withId) return isOtherName && isWhole(call.args) ? undefined : call
    if (id && call.id) return isOtherName || !call.args || isWhole(call.args) ? undefined : call
    return restates(call, piece) || (isOtherName && isWhole(call.args)) ? undefined : call
  }
}

function restates(call: Call, piece: Call): boolean {
  return piece.args.startsWith('{') && isWhole(call.args)
}

function isWhole(args: string): boolean {
  if (!args.trimEnd().endsWith('}')) return false
  try {
    JSON.parse(args)
    return true
  } catch {
    return false
  }
}

/** Whether the arguments have begun, and are not yet a whole object. */
export function isUnfinished({ args }: Call): boolean {
  return args.trim() !== '' && !isWhole(args)
}
