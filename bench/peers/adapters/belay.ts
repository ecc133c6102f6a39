// Belay on its own Chat Completions model.
import { chatCompletions } from '../../../dist/exports/models.js'
import { starter } from './belay-run.ts'

export { shellTool } from './belay-run.ts'

export const start = starter((baseURL) => chatCompletions({ baseURL, model: 'mock' }))
