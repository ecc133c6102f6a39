// All but the policy is loaded only for a request that has one.

export { confine } from './commands.ts'
export { assertReadable, assertWritable, confineSearch } from './files.ts'
