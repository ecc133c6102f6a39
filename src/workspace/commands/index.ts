export { CommandHost } from './host.ts'
export * from './port.ts'
