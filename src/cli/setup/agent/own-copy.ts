import type { ResolveHook } from 'node:module'

/** A module hook that gives every importer the running Belay. A stop would not reach the runs of a second copy. */
export const resolve: ResolveHook = (specifier, context, next) =>
  next(specifier, /^belay-agent(\/|$)/.test(specifier) ? { ...context, parentURL: import.meta.url } : context)
