import { BelayError } from './errors.ts'

/** Loads optional packages, and says what to install if they are missing. */
export async function importPeer<T>(user: string, packages: string, load: () => Promise<T>): Promise<T> {
  try {
    return await load()
  } catch (cause) {
    if ((cause as { code?: string }).code !== 'ERR_MODULE_NOT_FOUND') throw cause
    const message = `${user} needs a package that is not installed (for a global belay, add -g). Run: npm install ${packages}`
    throw new BelayError('missing-package', message, { cause })
  }
}
