import type { GitItem } from '../../../messages/index.ts'
import { displayKeyOf } from '../formats/config.ts'
import { shortNameOf } from '../formats/refs.ts'

/** The part of git's state that an item is about, and how a sentence about it starts. */
export interface Subject {
  kind: GitItem['kind']
  name?: string
  phrase: string
}

export const HEAD: Subject = { kind: 'head', phrase: 'HEAD' }
export const INDEX: Subject = { kind: 'index', phrase: 'The index' }
export const STASH: Subject = { kind: 'stash', phrase: 'The stash' }

export function repositorySubject(path: string): Subject {
  return { kind: 'repository', phrase: `The repository ${path}` }
}

export function refSubject(ref: string): Subject {
  const [kind, name] = [ref.startsWith('refs/tags/') ? 'tag' : 'branch', shortNameOf(ref)] as const
  return { kind, name, phrase: `The ${kind} ${name}` }
}

export function keySubject(key: string): Subject {
  const name = displayKeyOf(key)
  return { kind: 'config', name, phrase: `The setting ${name}` }
}

export function settingsFileSubject(file: string): Subject {
  const name = file.replace(/^hooks\//, '')
  if (name !== file) return { kind: 'hook', name, phrase: `The hook ${name}` }
  return { kind: file === 'hooks' ? 'hook' : 'config', name, phrase: `Git's file ${file}` }
}

export function operationSubject(name: string): Subject {
  return { kind: 'operation', name, phrase: `The ${name}` }
}

export function itemOf(repository: string, subject: Subject, outcome: GitItem['outcome'], message: string): GitItem {
  const { kind, name } = subject
  // Two repositories often have a branch of the same name, so a nested one is named.
  const isNested = !/^(\.\.\/)*\.git$/.test(repository)
  const placed = isNested && !message.includes(repository) ? `In ${repository}: ${message}` : message
  return { repository, kind, ...(name !== undefined && { name }), outcome, doubtful: false, message: placed }
}

/** Names a few of a list, such as "a, b, c and 4 more". */
export function someOf(names: readonly string[]): string {
  if (names.length > 4) return `${names.slice(0, 3).join(', ')} and ${names.length - 3} more`
  return names.length > 1 ? `${names.slice(0, -1).join(', ')} and ${names.at(-1)}` : names.join('')
}

/** Collects what stays in one repository. The first reason for each subject is the one that is shown. */
export class Stays {
  readonly #repository: string
  readonly #items = new Map<string, GitItem>()

  constructor(repository: string) {
    this.#repository = repository
  }

  /** `reason` follows the word "because". */
  add(subject: Subject, reason: string): void {
    this.addSentence(subject, `${subject.phrase} stays, because ${reason}.`)
  }

  addSentence(subject: Subject, message: string): void {
    const key = `${subject.kind} ${subject.name}`
    if (!this.#items.has(key)) this.#items.set(key, itemOf(this.#repository, subject, 'stays', message))
  }

  get items(): GitItem[] {
    return [...this.#items.values()]
  }
}
