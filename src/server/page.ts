import { readFile } from 'node:fs/promises'
import type { Context, Hono, MiddlewareHandler } from 'hono'
import { routePath } from 'hono/route'
import { getMimeType } from 'hono/utils/mime'
import { BelayError } from '../messages/index.ts'

const BUILT = new URL('../../dist/web/', import.meta.url)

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
  app.get(`/assets/:name${file}`, guard, async (c) => {
    // The build puts a hash of each asset in its name.
    return (await send(c, `assets/${c.req.param('name')}`, 'max-age=31536000, immutable')) ?? c.notFound()
  })

  app.get('/', guard, (c) => (c.req.path.endsWith('/') ? index(c) : c.redirect(`./${c.req.path.split('/').at(-1)}/`)))
  // Mounted under /chat, only a wildcard matches /chat/. Every other path is left to the outer app.
  const isIndex = (c: Context): boolean =>
    c.req.path.endsWith('/') && c.req.path.split('/').length === routePath(c).split('/').length
  app.get('/*', async (c, next) => {
    if (!isIndex(c)) return next()
    await guard(c, async () => {})
    return index(c)
  })
}

async function index(c: Context): Promise<Response> {
  const page = await send(c, 'index.html', 'no-cache')
  if (page) return page
  throw new BelayError(
    'page-missing',
    'The web chat has not been built. Run "npm run build". The API works without it.',
  )
}

async function send(c: Context, path: string, caching: string): Promise<Response | undefined> {
  const bytes = await readFile(new URL(path, BUILT)).catch(() => undefined)
  const type = getMimeType(path) ?? 'application/octet-stream'
  return bytes && c.body(bytes, 200, { ...HEADERS, 'Content-Type': type, 'Cache-Control': caching })
}
