export { chatCompletions } from './model.ts'
export type { ChatCompletionsOptions } from './options.ts'
