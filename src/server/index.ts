export { createApp } from './app.ts'
export { type Listener, listen } from './listen.ts'
export type { AppOptions, Grant, Limits } from './options.ts'
