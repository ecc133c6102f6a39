import { basename, dirname, join, resolve } from 'node:path'
import { BelayError } from '../../messages/index.ts'
import { realWorkPath } from '../setup/places.ts'

/** The absolute path that a person means by `path` in `folder`. A link that is named stands for itself. */
export async function pathFrom(folder: string, path: string): Promise<string> {
  // An unset shell variable gives an empty path, which would otherwise stand for the whole folder.
  if (!path) throw new BelayError('invalid-path', 'A path is empty. Nothing was changed.')
  const absolute = resolve(folder, path)
  return join(await realWorkPath(dirname(absolute)), basename(absolute))
}

export function pathsFrom(folder: string, paths: readonly string[]): Promise<string[]> {
  return Promise.all(paths.map((path) => pathFrom(folder, path)))
}
