export { CommandHost, unknownCommand } from './host.ts'
export * from './port.ts'
export * from './session.ts'
