import type { LanguageModelV3CallOptions, LanguageModelV3FunctionTool, LanguageModelV3Message } from '@ai-sdk/provider'
import { isUnusual } from '../schemas/basic.ts'
import type { Schema } from '../schemas/walk.ts'
import { type Change, type Form, fillerAt, hasShortId, inForm } from './form.ts'
import {
  type FileItem,
  filesIn,
  hasCalls,
  hasReasoning,
  isLink,
  messageKey,
  partsIn,
  textIn,
  toolKey,
  toolsOf,
} from './items.ts'
import type { Refusal } from './refusal.ts'

/** A request that was refused. */
export interface Case {
  /** The request in full. */
  call: LanguageModelV3CallOptions
  /** The form in which it was sent. */
  form: Form
  /** How many of its messages this model has accepted before, along with these tools. */
  accepted: number
  refusal: Refusal
  /** The refusal came only after a change for another one. */
  changed: boolean
}

/** Changes that are kept or taken back together. */
export type Unit = Change[]

/** Changes to try at once, of which only some may be needed. The units that are most worth saving come first. */
export type Offer = Unit[]

interface Remedy {
  /** Words in an error that point to this remedy. */
  hint: RegExp
  /** The kinds of change that it makes, if the model would then know less, or could do less. */
  loses?: string[]
  /** What to try, from the least change to the most. `hinted` says whether the error has one of the words. */
  offers(refused: Case, hinted: boolean): Offer[]
}

const SCHEMA =
  /schema|\btools\b|tool use|function.?(declaration|calling)|\.parameters|parameters\.\w|function.{0,40}parameters|grammar/i

/** An error that names a setting is the caller's to mend, and is not worth any guesses. */
const SETTING =
  /temperature|\btop.?[kp]\b|max_\w*tokens|penalty|\bseed\b|stop_sequences|_effort|response_format|tool.?choice/i

const FILES: Remedy = {
  hint: /image|media|mime|vision|modal|\bfiles?\b|document|pdf|audio|video|pixel|base64|attach/i,
  loses: ['file', 'text'],
  offers({ call: { prompt }, form, accepted, refusal }) {
    // Text is better sent as text than left out, unless its size is the trouble.
    const changeFor = ([file, key]: [FileItem, string]): Change =>
      refusal.tooLarge || textIn(file) === undefined ? `file:${key}` : `text:${key}`
    const sentIn = (messages: LanguageModelV3Message[]): [FileItem, string][] =>
      messages.flatMap((message) => [...filesIn(message)]).filter((file) => !form.has(changeFor(file)))
    const all = sentIn(prompt)
    // A link that worked before may have expired since.
    const old = sentIn(prompt.slice(0, accepted)).filter(([file]) => !isLink(file))
    const fresh = all.filter(([file]) => !old.some(([other]) => other === file))
    const named = all.filter(([{ mediaType }]) => refusal.words.includes(mediaType))
    const together = (files: typeof old): Offer => [files.map(changeFor)]
    const each = (files: typeof old): Offer => files.map((file) => [changeFor(file)]).reverse()
    // Files that were accepted before can only be too many. Then the oldest go, and enough of them to leave some room.
    const older = old.slice(0, Math.ceil(old.length / 2))
    const isOdd = named.length > 0 && named.every((file) => fresh.includes(file))
    return [each(isOdd ? named : []), together(older), together(old), each(fresh), [...each(fresh), ...together(old)]]
  },
}

/** From the least loss to the most. */
const REMEDIES: Remedy[] = [
  {
    hint: /\broles?\b|alternat|consecutive|successive|order|\bturn\b/i,
    offers({ call, form }) {
      const { prompt } = inForm(call, form)
      return prompt.some((_, index) => fillerAt(prompt, index).length > 0) ? [[['roles']]] : []
    },
  },
  {
    hint: /system|developer|\broles?\b|alternat/i,
    offers: ({ call, form }, hinted) =>
      hinted && inForm(call, form).prompt[0]?.role === 'system' ? [[['system']]] : [],
  },
  {
    hint: /(call|use).?ids?\b|\.id\b/i,
    offers: ({ call }) =>
      call.prompt.flatMap(partsIn).some((part) => part.type === 'tool-call' && !hasShortId(part))
        ? [[['call-ids']]]
        : [],
  },
  { hint: /cache.?(control|point)|caching/i, offers: (_, hinted) => (hinted ? [[['cache']]] : []) },
  {
    hint: /reasoning|thinking|thought|signature|encrypted|\bitem\b/i,
    loses: ['reasoning'],
    offers({ call, form, changed }) {
      const changes = call.prompt.filter(hasReasoning).map((reply) => `reasoning:${messageKey(reply)}` as const)
      const sent = changes.filter((change) => !form.has(change))
      if (sent.length === 0 || form.has('reasoning')) return []
      // A stale signature or another change spoils only the reasoning so far. Otherwise a second refusal means that
      // none is welcome.
      return [[sent.length < changes.length && !changed ? ['reasoning'] : sent]]
    },
  },
  { hint: SCHEMA, loses: ['schema'], offers: (refused, hinted) => toolOffers('schema', refused, hinted) },
  FILES,
  {
    hint: /tool.?(call|use|result)|function.?(call|response)|signature|reasoning_content|\broles?\b|alternat/i,
    loses: ['calls'],
    offers({ call: { prompt }, form, accepted, changed }) {
      const asText = (messages: LanguageModelV3Message[]): Unit =>
        messages.filter(hasCalls).map((reply) => `calls:${messageKey(reply)}` as const)
      const all = asText(prompt)
      if (form.has('calls')) return []
      // A second refusal means that the server has no place for calls at all.
      if (!changed && all.some((change) => form.has(change)) && !all.every((change) => form.has(change)))
        return [[['calls']]]
      return [[asText(prompt.slice(accepted))], [all]]
    },
  },
  {
    hint: SCHEMA,
    loses: ['tool'],
    offers(refused, hinted) {
      // Without tools there is no tool choice, so leaving them out could hide an error in a setting.
      const isForced = (refused.call.toolChoice?.type ?? 'auto') !== 'auto'
      return isForced || blamesSetting(refused) ? [] : toolOffers('tool', refused, hinted)
    },
  },
]

function toolOffers(kind: 'schema' | 'tool', { call, form, accepted, refusal }: Case, hinted: boolean): Offer[] {
  const sent = toolsOf(call).filter((tool) => !form.has(`tool:${toolKey(tool)}`))
  const each = (tools: LanguageModelV3FunctionTool[]): Offer => tools.map((tool) => [`${kind}:${toolKey(tool)}`])
  const place = /(?:tools|declarations)\W+(\d+)\D*(?:declarations\W+(\d+))?/i.exec(refusal.words)
  const index = Number(place?.[2] ?? place?.[1])
  const named = sent.filter(
    ({ name }, at) => at === index || new RegExp(`['"\`]${name}\\\\?['"\`]`).test(refusal.words),
  )
  const unusual = accepted > 0 ? [] : sent.filter(({ inputSchema }) => isUnusual(inputSchema as Schema))
  return hinted ? [each(named), each(unusual), each(sent)] : [each(unusual)]
}

/** What to try for a refusal: first what its words point to, and then whatever else might help. */
export function offersFor(refused: Case): Offer[] {
  const remedies = refused.refusal.tooLarge ? [FILES] : REMEDIES
  const isHinted = ({ hint }: Remedy): boolean => refused.refusal.tooLarge || hint.test(refused.refusal.words)
  const offersOf = (some: Remedy[]): Offer[] => some.flatMap((remedy) => newOffers(remedy, refused, isHinted(remedy)))
  const others = blamesSetting(refused) ? [] : remedies.filter((remedy) => !isHinted(remedy))
  const guesses = offersOf(others.filter(({ loses }) => loses))
  return [
    ...offersOf(remedies.filter(isHinted)),
    ...offersOf(others.filter(({ loses }) => !loses)),
    // The refusal may have been a fluke, so the same request goes once more before anything is lost on a guess.
    ...(guesses.length > 0 ? [[], ...guesses] : []),
  ]
}

/** The most that each remedy offers, for a request with several faults. The greatest loss comes first. */
export function lastResort(refused: Case): Offer[] {
  if (refused.refusal.tooLarge || blamesSetting(refused)) return []
  const form = new Set(refused.form)
  return REMEDIES.toReversed().flatMap((remedy) => {
    const hinted = remedy.hint.test(refused.refusal.words)
    const most = newOffers(remedy, { ...refused, form: new Set(form) }, hinted).slice(-1)
    for (const change of most.flat(2)) form.add(change)
    return most
  })
}

/** Whether a change loses something that the error does not point to. The error may then have been a fluke. */
export function isGuessedLoss(change: Change, { words, tooLarge }: Refusal): boolean {
  const [kind = ''] = change.split(':')
  return !tooLarge && REMEDIES.some(({ loses, hint }) => loses?.includes(kind) && !hint.test(words))
}

function blamesSetting({ refusal }: Case): boolean {
  return SETTING.test(refusal.verdict)
}

function newOffers(remedy: Remedy, refused: Case, hinted: boolean): Offer[] {
  const isNew = (unit: Unit): boolean => unit.some((change) => !refused.form.has(change))
  return remedy
    .offers(refused, hinted)
    .map((offer) => offer.filter(isNew))
    .filter((offer) => offer.length > 0)
}
