export * from './local.ts'
export * from './port.ts'
export * from './service.ts'
export * from './sessions.ts'
