export { type ChatCompletionsOptions, chatCompletions } from '../integrations/chat-completions/index.ts'
