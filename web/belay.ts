// All that the page takes from the package.
export * from '../src/client/index.ts'
export * from '../src/messages/index.ts'
