// Reflogs are read as Latin-1, so that any bytes in them survive being written again.

export interface ReflogEntry {
  from: string
  to: string
  message: string
  /** The line without `from`, which git rewrites when it drops the entry before. */
  text: string
}

export function parseReflog(data: Buffer | undefined): ReflogEntry[] {
  const lines = data?.toString('latin1').matchAll(/^([0-9a-f]{40,64}) (([0-9a-f]{40,64}) [^\t\n]*\t?([^\n]*))$/gm)
  return [...(lines ?? [])].map(([, from = '', text = '', to = '', message = '']) => ({ from, to, message, text }))
}

/** A message as git would store it: on one line, with single spaces. */
export function reflogMessageOf(message: string): string {
  return Buffer.from(message.replace(/\s+/g, ' ').trim()).toString('latin1')
}

export function reflogLine(from: string, to: string, message: string): string {
  return `${from} ${to} Belay <belay@localhost> ${Math.floor(Date.now() / 1000)} +0000\t${reflogMessageOf(message)}\n`
}

/** Whether git wrote the entry because it made a new commit, rather than moved to one that existed. */
export function recordsNewCommit({ message }: ReflogEntry): boolean {
  if (/^[^:]*: fast-forward$/i.test(message)) return false
  const isRebaseStep = /^[^:]*\((pick|reword|edit|squash|fixup|merge|continue)\):/.test(message)
  return isRebaseStep || /^(commit|cherry-pick|revert|am)\b|^[^:]*: Merge made/.test(message)
}
