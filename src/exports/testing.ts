export {
  type Script,
  type ScriptedModel,
  type ScriptedReply,
  type ScriptedRequest,
  scriptedModel,
} from '../testing/index.ts'
