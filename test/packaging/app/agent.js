import { Agent } from 'belay-agent'
import { scriptedModel } from 'belay-agent/testing'
import { workspaceTools } from 'belay-agent/tools'

/** Its prompt is the JSON of the calls to make, one for each step. */
export const model = scriptedModel(({ prompt }) => {
  const at = prompt.findLastIndex(({ role }) => role === 'user')
  const call = JSON.parse(prompt[at].content.at(-1).text)[prompt.slice(at).filter(({ role }) => role === 'tool').length]
  return call ? { calls: [call] } : 'first edition'
})

export const agent = new Agent({ model, tools: workspaceTools() })
