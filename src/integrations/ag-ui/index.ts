export { agUiEvents } from './events.ts'
export { agUiInput, promptOfAgUiMessage } from './input.ts'
