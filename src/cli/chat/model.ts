// `/model` in the chat.
import { Command } from 'commander'
import { BelayError, messageOf } from '../../messages/index.ts'
import type { ModelChoice, ModelSettings } from '../setup/agent/model-choice.ts'
import { addAgentFlags } from '../setup/flags.ts'
import { wordsOf } from '../shell-words.ts'
import { clean } from '../terminal/index.ts'
import type { ChatControls } from './controls.ts'
import { parseOptions } from './options.ts'

export async function modelInChat(chat: ChatControls, argument: string): Promise<void> {
  const { conversation, model, output } = chat
  const command = new Command('/model').argument('[provider/id]', 'the model of the next turn')
  for (const option of addAgentFlags(new Command()).options)
    if (option.long === '--base-url' || option.long === '--context-window') command.addOption(option)
  const parsed = parseOptions<ModelSettings>(command, wordsOf(argument), output)
  if (!parsed) return
  // During a turn, Esc must stop it and not close a picker.
  const mayPick = !conversation.busy && model.known.length > 1
  const name = argument ? (parsed.args[0] ?? model.name) : mayPick ? await pickModel(chat) : undefined
  if (name === undefined) return output.print(`The model is ${describe(model)}.\nTo switch: /model PROVIDER/ID`)

  // The switch is queued like a prompt, so that a prompt typed just after it goes to the new model.
  await conversation.current.inOrder(async () => {
    const before = model.settings
    await model.switchTo(name, parsed.flags).catch((error: unknown) => {
      const message = messageOf(error).replace('Use --model ', 'Use /model ')
      throw new BelayError('usage', `${message}\nThe model is still ${model.name}.`, { cause: error })
    })
    const { baseUrl, contextWindow } = model.settings
    output.print(`From the next turn on, the model is ${describe(model)}.`)
    if (before.baseUrl && !baseUrl) output.print("It is at its provider's own address. --base-url gives it another.")
    if (before.contextWindow && !contextWindow)
      output.print("The last model's context window does not apply to it. --context-window sets one.")
  })
}

function pickModel({ model, pick }: ChatControls): Promise<string | undefined> {
  return pick({
    title: 'Which model?',
    choices: model.known.map((name) => ({
      value: name,
      label: clean(name),
      detail: name === model.name ? 'current' : undefined,
    })),
    start: model.known.indexOf(model.name),
    keys: 'Enter switches · Esc closes · /model PROVIDER/ID names another',
  })
}

function describe({ name, settings: { baseUrl, contextWindow } }: ModelChoice): string {
  // The rest of an address may hold a password or a key.
  const place = baseUrl ? ` at ${new URL(baseUrl).origin}` : ''
  return clean(`${name}${place}${contextWindow ? `, with a window of ${contextWindow} tokens` : ''}`)
}
