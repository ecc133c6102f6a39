// The shapes of the far side's answers about itself, files and commands. Those about snapshots are in `results.ts`.

import { z } from 'zod'
import type { FoundPlaces } from '../../permissions/index.ts'
import { MAX_TEXT_BYTES } from '../../workspace/entries.ts'
import type { ChangedFile, CommandEnd, SearchResult } from '../../workspace/index.ts'
import type { FilePiece, Welcome } from '../protocol.ts'

/** The schema of an object that has every field of `Type`. A field that is added to the type must be added here too. */
export function shape<Type>(fields: { [Key in keyof Required<Type>]: z.ZodType<Type[Key]> }): z.ZodType<Type> {
  return z.object(fields as z.ZodRawShape) as z.ZodType as z.ZodType<Type>
}

export const name = z.string().max(1_000)
export const path = z.string().max(32_768)
export const absolutePath = path.startsWith('/')
/** Text for a person or a model. */
export const sentence = z.string().transform((text) => text.slice(0, 10_000))
export const count = z.int().min(0)
export const flag = z.literal(true).optional()
const fileText = z.string().max(MAX_TEXT_BYTES)

/** These codes would make the near side act as if its own store had failed, or its caller were a stranger. */
const NEAR_CODES = /^(lease-lost|store-failed|unauthorized|session-not-found)$/

export const failure = z.object({
  code: z
    .string()
    .regex(/^[a-z][a-z0-9-]{0,60}$/)
    .transform((code) => code.replace(NEAR_CODES, 'workspace-failed')),
  message: sentence,
  why: sentence.optional(),
})

/** All that every protocol has in common. */
export const version = z.looseObject({ protocol: z.int(), version: z.string().regex(/^[\w.+-]{1,40}$/) })

export const welcome = shape<Welcome>({
  protocol: z.int(),
  version: name,
  root: absolutePath,
  host: z.string().regex(/^[^\p{C}]{1,255}$/u),
  home: path,
  now: z.number(),
  setIdPrograms: z.array(name).max(10_000),
})

export const foundPlaces = shape<FoundPlaces>({
  places: z.array(z.object({ absolute: path, relative: path })).min(1),
  home: path,
})

export const filePiece = shape<FilePiece>({
  path,
  kind: z.enum(['file', 'folder', 'special', 'missing']),
  size: count,
  base64: z.string().max(2 * MAX_TEXT_BYTES),
  isLast: z.boolean(),
})

export const changedFile = shape<ChangedFile>({
  path,
  before: fileText.optional(),
  after: fileText,
  isIgnored: z.boolean(),
  isDone: z.boolean(),
})

export const searchResult = shape<SearchResult>({
  results: z.array(z.string()).max(200_000),
  truncated: z.boolean(),
  warnings: sentence,
})

export const commandNews = z.object({
  id: z.int(),
  text: z
    .string()
    .max(2 ** 20)
    .optional(),
})

const names = z.array(name).transform((all) => all.slice(0, 1_000))

export const commandEnd = shape<CommandEnd>({
  exitCode: z.int().nullable(),
  signal: z.custom<NodeJS.Signals>((value) => typeof value === 'string' && /^SIG\w{1,10}$/.test(value)).nullable(),
  interrupted: z.boolean(),
  leftovers: names,
  survivors: names,
  unprivileged: names.optional(),
  recorderDied: flag,
  editors: names.optional(),
  refusals: z.array(sentence).max(1_000).optional(),
})
