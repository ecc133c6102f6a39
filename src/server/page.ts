import { readFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import type { Context, Hono, MiddlewareHandler } from 'hono'
import { routePath } from 'hono/route'
import { getMimeType } from 'hono/utils/mime'
import { BelayError } from '../messages/index.ts'
import { packageFile } from '../process/package-files/index.ts'

const HEADERS = {
  'Content-Security-Policy': [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "font-src 'self'",
    "img-src 'self' data:",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
  ].join('; '),
  'Cross-Origin-Opener-Policy': 'same-origin',
  'Referrer-Policy': 'no-referrer',
  'X-Content-Type-Options': 'nosniff',
}

/** Serves the web chat. Its links are relative, so it works wherever the app is mounted. */
export function addPage(app: Hono, guard: MiddlewareHandler): void {
  const file = '{[\\w-][\\w.-]*}'
  // These routes also match an outer app's paths, so the guard runs only once a request is known to be for the page.
  const check = (c: Context): Promise<unknown> => guard(c, async () => {})

  app.get(`/assets/:name${file}`, async (c, next) => {
    const path = `assets/${c.req.param('name')}`
    const bytes = await read(path)
    if (!bytes) return next()
    await check(c)
    // The build puts a hash of each asset in its name.
    return send(c, path, bytes, 'max-age=31536000, immutable')
  })

  app.get('/', guard, (c) => (c.req.path.endsWith('/') ? index(c) : c.redirect(`./${c.req.path.split('/').at(-1)}/`)))
  // Mounted under /chat, only a wildcard matches /chat/. Every other path is left to the outer app.
  const isIndex = (c: Context): boolean =>
    c.req.path.endsWith('/') && c.req.path.split('/').length === routePath(c).split('/').length
  app.get('/*', async (c, next) => {
    if (!isIndex(c)) return next()
    await check(c)
    return index(c)
  })
}

async function index(c: Context): Promise<Response> {
  const bytes = await read('index.html')
  if (bytes) return send(c, 'index.html', bytes, 'no-cache')
  throw new BelayError(
    'page-missing',
    'The files of the web chat are missing. Keep belay-agent out of your bundle, or in a clone of Belay, run "npm start". ' +
      'The API works without them.',
  )
}

async function read(path: string): Promise<Uint8Array<ArrayBuffer> | undefined> {
  try {
    return await readFile(join(dirname(packageFile('#web-chat')), path))
  } catch {
    return undefined
  }
}

function send(c: Context, path: string, bytes: Uint8Array<ArrayBuffer>, caching: string): Response {
  const type = getMimeType(path) ?? 'application/octet-stream'
  return c.body(bytes, 200, { ...HEADERS, 'Content-Type': type, 'Cache-Control': caching })
}
