import { createRequire } from 'node:module'
import { OpenAPIHono } from '@hono/zod-openapi'
import type { Route } from './routes/route.ts'

export function openApiDocument(routes: readonly Route[]): object {
  const { version } = createRequire(import.meta.url)('../../package.json') as { version: string }
  const api = new OpenAPIHono()
  api.openAPIRegistry.registerComponent('securitySchemes', 'token', { type: 'http', scheme: 'bearer' })
  for (const { spec } of routes) api.openAPIRegistry.registerPath(spec)
  return api.getOpenAPI31Document({
    openapi: '3.1.0',
    info: { title: 'Belay', version },
    // Relative to this document, so it holds wherever the app is mounted.
    servers: [{ url: '.' }],
    security: [{ token: [] }],
  })
}
