import { isIP } from 'node:net'
import type { MiddlewareHandler } from 'hono'
import { BelayError } from '../messages/index.ts'
import type { AppOptions } from './options.ts'

/** Refuses other sites: their pages by the `Origin` header, and DNS rebinding by the `Host` header. */
export function ownSiteOnly({ allowedHosts = [], allowedOrigins = [] }: AppOptions): MiddlewareHandler {
  const names = new Set(['localhost', ...allowedHosts.map(hostnameOption)])
  const origins = new Set(allowedOrigins.map(originOption))

  return (c, next) => {
    const host = c.req.header('host') ?? new URL(c.req.url).host
    const name = parse(`http://${host}`)?.hostname ?? ''
    // An IP address is always allowed, because DNS rebinding needs a name.
    if (!names.has(name) && !isIP(name.replace(/^\[|\]$/g, ''))) {
      const advice = 'If the name is yours, add it to allowedHosts, or with --allowed-host.'
      throw new BelayError('forbidden-host', `This server does not answer to ${host}. ${advice}`)
    }

    const origin = c.req.header('origin')
    if (origin === undefined) return next()
    if (origins.has(origin)) {
      c.header('Access-Control-Allow-Origin', origin)
      c.header('Access-Control-Allow-Credentials', 'true')
      c.header('Vary', 'Origin', { append: true })
    } else if (origin !== `http://${host}` && origin !== `https://${host}`) {
      const advice = 'If the site is yours, add it to allowedOrigins, or with --allowed-origin.'
      throw new BelayError('forbidden-origin', `Pages from ${origin} may not call this server. ${advice}`)
    }
    return next()
  }
}

export const PREFLIGHT_HEADERS = {
  'Access-Control-Allow-Methods': 'GET, POST, PUT, PATCH, DELETE',
  'Access-Control-Allow-Headers': 'Authorization, Content-Type, Last-Event-ID',
  'Access-Control-Max-Age': '600',
}

function hostnameOption(host: string): string {
  const name = /[/*]/.test(host) ? undefined : parse(`http://${host}`)?.hostname
  if (name) return name
  throw new BelayError('invalid-option', `An allowed host is a name such as chat.example.com, not "${host}".`)
}

function originOption(text: string): string {
  const origin = /^https?:\/\/[^*]+$/i.test(text) ? parse(text)?.origin : undefined
  if (origin) return origin
  throw new BelayError('invalid-option', `An allowed origin is an address such as https://example.com, not "${text}".`)
}

function parse(url: string): URL | undefined {
  return URL.canParse(url) ? new URL(url) : undefined
}
