export * from './scripted-model.ts'
export * from './store-suite/suite.ts'
