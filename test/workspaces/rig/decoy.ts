import { lstatSync, lutimesSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'

/**
 * Makes a folder on the near side at the path of a far one. A near side that looked into it would come to wrong
 * conclusions: it ignores every file, and its links lead elsewhere.
 * Returns a function that lists what has been read or changed since. Reading a file, a folder or a link sets its
 * access time. The list is made without reading any.
 */
export function plantDecoy(root) {
  const files = { a: 'decoy\n', b: 'decoy\n', '.env': 'decoy\n', '.gitignore': '*\n!.env\n' }
  const links = { src: '..', link: 'b', inside: '..' }
  mkdirSync(root, { recursive: true })
  for (const [name, content] of Object.entries(files)) writeFileSync(join(root, name), content)
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(root, name))
  const names = ['.', ...Object.keys(files), ...Object.keys(links)]
  for (const name of names) lutimesSync(join(root, name), 0, 0)
  return () =>
    names.filter((name) => {
      const stats = lstatSync(join(root, name), { throwIfNoEntry: false })
      return stats?.atimeMs !== 0 || stats.mtimeMs !== 0
    })
}
