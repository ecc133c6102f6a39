export * from './ambient.ts'
export * from './key.ts'
export * from './scope.ts'
export * from './wait.ts'
