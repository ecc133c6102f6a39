// Which projects' files the person has trusted. Each folder has a file of its own, so two commands never lose an entry.
import { createHash } from 'node:crypto'
import { existsSync } from 'node:fs'
import { mkdir, readFile, rm, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { BelayError, messageOf } from '../../../messages/index.ts'
import { personalConfigFolder } from '../../../permissions/index.ts'
import { farCommand } from '../../setup/workspace.ts'
import type { ProjectFile } from '../files.ts'

/** `changed` means that the person trusted other content in this folder. */
export type Trust = 'trusted' | 'changed' | 'untrusted'

export async function trustIn({ folder, digest }: ProjectFile): Promise<Trust> {
  try {
    return JSON.parse(await readFile(entryFor(folder), 'utf8')).digest === digest ? 'trusted' : 'changed'
  } catch {
    return 'untrusted'
  }
}

export async function storeTrust({ folder, name, digest }: ProjectFile): Promise<void> {
  const entry = entryFor(folder)
  try {
    await mkdir(dirname(entry), { recursive: true, mode: 0o700 })
    await writeFile(entry, `${JSON.stringify({ file: name, digest })}\n`)
  } catch (error) {
    throw new BelayError('trust-not-stored', `Cannot store that you trust ${name}: ${messageOf(error)}.`)
  }
}

/** Tells whether the folder was trusted. */
export async function revokeTrust(folder: string): Promise<boolean> {
  const wasTrusted = existsSync(entryFor(folder))
  await rm(entryFor(folder), { force: true })
  return wasTrusted
}

/** A far side can claim any host name, so it is known by the command that the person gave to reach it. */
function entryFor(folder: string): string {
  const place = createHash('sha256').update(JSON.stringify([folder, ...farCommand()]))
  return join(personalConfigFolder(), 'trusted', `${place.digest('hex')}.json`)
}
