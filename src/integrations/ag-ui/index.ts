export { agUiEvents } from './events.ts'
export { agUiInput, answersOfAgUi, promptOfAgUiMessage } from './input.ts'
