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

/** For a file that comes with Belay, or with a package that it depends on. */
export function missingFile(what: string, cause: unknown): BelayError {
  const advice =
    'If this program is bundled, keep belay-agent out of the bundle and install it beside the bundle: ' +
    "serverExternalPackages: ['belay-agent'] in Next.js, --external:belay-agent in esbuild, " +
    'or --external=belay-agent in Bun. ' +
    'Otherwise, install belay-agent again, with its optional dependencies.'
  return new BelayError('missing-file', `Belay cannot find its ${what}. ${advice}`, { cause })
}
