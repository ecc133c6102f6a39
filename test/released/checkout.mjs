import { createRequire } from 'node:module'
import { resolve } from 'node:path'
import { pathToFileURL } from 'node:url'

/** The file that an entry, such as `belay-agent/session`, leads to in a built checkout. */
export function fileOfEntry(checkout, entry) {
  return createRequire(resolve(checkout, 'package.json')).resolve(entry)
}

export function importEntry(checkout, entry) {
  return import(pathToFileURL(fileOfEntry(checkout, entry)).href)
}
