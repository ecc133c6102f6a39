export {
  fromModelMessages,
  fromUIMessages,
  isDiscarded,
  type ResponseOptions,
  toUIMessageStreamResponse,
} from '../integrations/ui/index.ts'
