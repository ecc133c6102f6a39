export { type AppOptions, createApp, type Grant, type Limits } from '../server/index.ts'
