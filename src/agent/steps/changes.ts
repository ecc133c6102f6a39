// Checks what `prepareStep` returned, and applies it to the agent's request.
import { BelayError, messageOf } from '../../messages/index.ts'
import { assertModel, type ModelOptions, type ModelRequest, mergeMetadata, type ToolSpec } from '../../model/index.ts'
import { OUTPUT_TOOL } from '../calls/output.ts'
import { kindOf, type StepChanges } from './hooks.ts'

const FIELDS = ['model', 'system', 'activeTools', 'modelOptions']

/** An unknown field is an error, because a misspelt `activeTools` would leave every tool active. */
export function checkChanges(returned: unknown): StepChanges {
  if (returned === undefined || returned === null) return {}
  if (!isRecord(returned)) throw invalid(`${kindOf(returned)}. Return an object, or nothing.`)
  const unknown = Object.keys(returned).find((field) => !FIELDS.includes(field))
  if (unknown !== undefined) {
    const hint = unknown === 'toolChoice' ? ' Put toolChoice in modelOptions.' : ''
    throw invalid(`the field "${unknown}". It may return only ${FIELDS.join(', ')}.${hint}`)
  }
  const { model, system, activeTools, modelOptions } = returned
  if (model !== undefined) checkModel(model, 'prepareStep returned a model that cannot be used.')
  if (system !== undefined && typeof system !== 'string') throw invalid(`${kindOf(system)} as system. Give a string.`)
  if (
    activeTools !== undefined &&
    !(Array.isArray(activeTools) && activeTools.every((name) => typeof name === 'string'))
  )
    throw invalid('activeTools that are not a list of names. Give an array of strings.')
  if (modelOptions !== undefined && !isRecord(modelOptions))
    throw invalid(`${kindOf(modelOptions)} as modelOptions. Give an object.`)
  return { model, system, activeTools, modelOptions } as StepChanges
}

/** `where` is a sentence that says which of an agent's models is meant. */
export function checkModel(model: unknown, where: string): void {
  try {
    assertModel(model)
  } catch (error) {
    throw new BelayError('invalid-model', `${where} ${messageOf(error)}`)
  }
}

/** With `hasOutput`, the tool for the answer stays active, since the run could not end without it. */
export function withChanges(request: ModelRequest, changes: StepChanges, hasOutput: boolean): ModelRequest {
  const { model = request.model, system = request.system, activeTools, modelOptions } = changes
  const tools = activeTools
    ? only(request.tools, hasOutput ? [...activeTools, OUTPUT_TOOL] : activeTools)
    : request.tools
  const options = modelOptions ? merged(request.options ?? {}, modelOptions) : request.options
  const choice = options?.toolChoice
  if (typeof choice === 'object' && choice?.type === 'tool' && !tools.some(({ name }) => name === choice.toolName)) {
    const message = `toolChoice names "${choice.toolName}", which is not active in this step. Have prepareStep return it in activeTools, or another toolChoice in modelOptions.`
    throw new BelayError('invalid-option', message)
  }
  return { model, system, tools, options }
}

/** Keeps the agent's order, so that the same tools always make the same request. */
function only(tools: readonly ToolSpec[], active: readonly string[]): ToolSpec[] {
  const names = tools.map(({ name }) => name)
  const unknown = active.find((name) => !names.includes(name))
  if (unknown !== undefined)
    throw invalid(`the unknown tool "${unknown}" in activeTools. The agent's tools are: ${names.join(', ') || 'none'}.`)
  return tools.filter(({ name }) => active.includes(name))
}

function merged(agent: ModelOptions, step: ModelOptions): ModelOptions {
  return {
    ...agent,
    ...Object.fromEntries(Object.entries(step).filter(([, value]) => value !== undefined)),
    ...(step.headers && { headers: { ...agent.headers, ...step.headers } }),
    providerOptions: mergeMetadata(agent.providerOptions, step.providerOptions),
  }
}

function isRecord(value: unknown): value is Record<string, unknown> {
  return Object.prototype.toString.call(value) === '[object Object]'
}

function invalid(what: string): BelayError {
  return new BelayError('invalid-option', `prepareStep returned ${what}`)
}
