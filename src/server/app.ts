import { type Context, Hono } from 'hono'
import { matchedRoutes } from 'hono/route'
import { BelayError } from '../messages/index.ts'
import { identifier } from './caller.ts'
import { openApiDocument } from './openapi.ts'
import { type AppOptions, limitsOf } from './options.ts'
import { ownSiteOnly, PREFLIGHT_HEADERS } from './origin.ts'
import { addPage } from './page.ts'
import { problem } from './problem.ts'
import { chatRoutes } from './routes/chat.ts'
import { commandRoutes } from './routes/commands.ts'
import { questionRoutes } from './routes/questions.ts'
import type { Shared } from './routes/route.ts'
import { sessionRoutes } from './routes/sessions.ts'
import { trashRoutes } from './routes/trash.ts'
import { turnRoutes } from './routes/turns.ts'
import { undoRoutes } from './routes/undo.ts'
import { SeenRequests } from './seen-requests.ts'
import { Slots } from './slots.ts'

const ROUTES = [
  ...sessionRoutes,
  ...turnRoutes,
  ...questionRoutes,
  ...undoRoutes,
  ...trashRoutes,
  ...commandRoutes,
  ...chatRoutes,
]

/**
 * The HTTP API and the web chat, as a Hono app. Closing the runtime ends its runs and its event streams.
 *
 * @example
 * app.route('/agent', createApp({ runtime, token, root: './project' }))
 */
export function createApp(options: AppOptions): Hono {
  if (!options.runtime) throw new BelayError('invalid-option', 'createApp needs a runtime, from createRuntime.')
  const identify = identifier(options)
  const guard = ownSiteOnly(options)
  const limits = limitsOf(options.limits)
  const shared: Shared = {
    options,
    limits,
    runs: new Slots('runs', limits.runs),
    streams: new Slots('streams', limits.streams),
    prompts: new SeenRequests(),
    stops: new SeenRequests(),
  }
  const app = new Hono()

  // Each route names its guard. Middleware for all paths would also catch those of an app that mounts this one.
  for (const { spec, respond } of ROUTES) {
    const path = spec.path.replace(/\{(\w+)\}/g, ':$1')
    app.on(spec.method, path, guard, async (c) => {
      c.header('Cache-Control', 'no-store')
      c.header('X-Content-Type-Options', 'nosniff')
      return respond(c, await identify(c.req.raw), shared)
    })
    app.options(path, guard, (c) => c.body(null, 204, PREFLIGHT_HEADERS))
  }

  let document: object | undefined
  app.get('/openapi.json', guard, (c) => {
    document ??= openApiDocument(ROUTES)
    return c.json(document)
  })
  // This route has no guard, because a load balancer may reach the server by any name.
  app.get('/healthz', (c) => c.json({ status: 'ok' }))
  addPage(app, guard)

  // When this app is mounted in another, its `notFound` is never called. So answer here, unless a later route matches.
  app.all('/api/*', async (c, next) => (c.req.routeIndex < matchedRoutes(c).length - 1 ? next() : noRoute(c)))
  return app.onError(problem).notFound(noRoute)
}

function noRoute(c: Context): Response {
  const message = `There is no route ${c.req.method} ${c.req.path}. See /openapi.json.`
  return problem(new BelayError('route-not-found', message), c)
}
