export {
  type Script,
  type ScriptedModel,
  type ScriptedReply,
  type ScriptedRequest,
  type StoreCase,
  type StoreSuiteOptions,
  scriptedModel,
  storeSuite,
} from '../testing/index.ts'
