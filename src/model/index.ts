export { assertModel, type LanguageModel, type ModelOptions, type ToolSpec } from './model.ts'
export { toPrompt } from './prompt.ts'
export { type Reply, type ReplyOptions, streamReply } from './reply.ts'
export { type ModelRequest, prefixOf } from './request.ts'
