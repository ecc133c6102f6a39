// The files of an `objects` folder. Git never changes one after it has its name, so a hard link is as good as a copy.
import { namesIn } from '../../files.ts'

export function loosePathOf(id: string): string {
  return `${id.slice(0, 2)}/${id.slice(2)}`
}

/** The subfolders that hold objects. `pack` is last, because `git gc` packs loose objects before it deletes them. */
export function objectFoldersIn(objectsDir: string): string[] {
  return [...namesIn(objectsDir).filter((name) => /^[0-9a-f]{2}$/.test(name)), 'pack']
}

/** The finished files in one subfolder. Each pack comes before its index, because git uses a pack once that exists. */
export function objectFilesIn(objectsDir: string, folder: string): string[] {
  const names = namesIn(`${objectsDir}/${folder}`)
  if (folder !== 'pack') return names.filter((name) => /^[0-9a-f]{38,62}$/.test(name))
  const packs = names.flatMap((name) => /^([^.].*)\.idx$/.exec(name)?.[1] ?? [])
  return packs.flatMap((pack) => (names.includes(`${pack}.pack`) ? [`${pack}.pack`, `${pack}.idx`] : []))
}

/** The paths of all finished files, relative to the `objects` folder. */
export function allObjectFiles(objectsDir: string): string[] {
  return objectFoldersIn(objectsDir).flatMap((folder) =>
    objectFilesIn(objectsDir, folder).map((name) => `${folder}/${name}`),
  )
}
