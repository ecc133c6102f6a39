import type { Usage } from '../../messages/index.ts'

const figure = (tokens: number): string => tokens.toLocaleString('en-US')

export function usageLine({ inputTokens, outputTokens, cacheReadTokens, incomplete }: Usage): string {
  if (incomplete && inputTokens + outputTokens === 0) return 'Tokens: incomplete, none were reported'
  const cached = cacheReadTokens > 0 ? ` (${figure(cacheReadTokens)} cached)` : ''
  const counts = `${figure(inputTokens)} in${cached}, ${figure(outputTokens)} out`
  return incomplete ? `Tokens: incomplete, at least ${counts}` : `Tokens: ${counts}`
}
