export * from './output.ts'
export * from './tool.ts'
