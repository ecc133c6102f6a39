import { basename, dirname, join, resolve } from 'node:path'
import { BelayError } from '../../messages/index.ts'
import { realPathOf } from '../setup/folders.ts'

/** The absolute path that a person means by `path` in `folder`. A link that is named stands for itself. */
export function pathFrom(folder: string, path: string): string {
  // An unset shell variable gives an empty path, which would otherwise stand for the whole folder.
  if (!path) throw new BelayError('invalid-path', 'A path is empty. Nothing was changed.')
  const absolute = resolve(folder, path)
  return join(realPathOf(dirname(absolute)), basename(absolute))
}
