import type { Usage } from '../belay.ts'

const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 })

export function count(amount: number, noun: string): string {
  return `${amount.toLocaleString('en')} ${noun}${amount === 1 ? '' : 's'}`
}

/** Empty where nothing was counted. */
export function usageText({ inputTokens, outputTokens, cacheReadTokens, incomplete }: Usage): string {
  if (inputTokens + outputTokens === 0) return ''
  const cached = cacheReadTokens > 0 ? ` (${compact.format(cacheReadTokens)} cached)` : ''
  const tokens = `${compact.format(inputTokens)} tokens in${cached}, ${compact.format(outputTokens)} out`
  return incomplete ? `At least ${tokens}` : tokens
}

/** Spells out control and direction characters, with which a command or a name could pass for another. */
export function revealed(text: string): string {
  return text.replace(/(?![\n\t]|\r\n)[\p{Cc}\p{Bidi_Control}]/gu, (character) => {
    return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`
  })
}

export function dayOf(time: number, now: number): string {
  const midnight = (at: number): number => new Date(at).setHours(0, 0, 0, 0)
  const days = Math.round((midnight(now) - midnight(time)) / 86_400_000)
  if (days < 2) return days < 1 ? 'Today' : 'Yesterday'
  return days < 7 ? 'Past week' : 'Earlier'
}
