import { OpenAPIHono } from '@hono/zod-openapi'
import { VERSION } from '../messages/index.ts'
import type { Route } from './routes/route.ts'

export function openApiDocument(routes: readonly Route[]): object {
  const api = new OpenAPIHono()
  api.openAPIRegistry.registerComponent('securitySchemes', 'token', { type: 'http', scheme: 'bearer' })
  for (const { spec } of routes) api.openAPIRegistry.registerPath(spec)
  return api.getOpenAPI31Document({
    openapi: '3.1.0',
    info: { title: 'Belay', version: VERSION },
    // Relative to this document, so it holds wherever the app is mounted.
    servers: [{ url: '.' }],
    security: [{ token: [] }],
  })
}
