const UNIT_MS = { ms: 1, s: 1_000, m: 60_000, h: 3_600_000 }

const AMOUNT = /(\d+(?:\.\d+)?) ?(ms|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hours?)(?![a-z])/gi
/** Such as "try again in 1m26.4s" and "retry after 3 seconds". */
const IN_WORDS = new RegExp(`(?:try again|retry) (?:in|after) (?:about |~)?((?:${AMOUNT.source} ?)+)`, 'i')

/** How long a provider asked us to wait, if it did. `text` is the error's message and body. */
export function retryAfterMs(headers: Record<string, string> = {}, text = ''): number | undefined {
  const header = headers['retry-after'] ?? ''
  const ms = [
    Number.parseFloat(headers['retry-after-ms'] ?? ''),
    /^[a-z]/i.test(header) ? Date.parse(header) - Date.now() : Number.parseFloat(header) * 1000,
    // Gemini's field. Its quotes are escaped where a gateway has put the whole error in a string.
    Number(/retryDelay\\?"\s*:\s*\\?"([\d.]+)s/.exec(text)?.[1]) * 1000,
    durationMs(IN_WORDS.exec(text)?.[1]),
  ].find(Number.isFinite)
  return ms === undefined ? undefined : Math.max(0, Math.ceil(ms))
}

function durationMs(words: string | undefined): number | undefined {
  if (words === undefined) return undefined
  let ms = 0
  for (const [, amount, unit = ''] of words.toLowerCase().matchAll(AMOUNT)) {
    ms += Number(amount) * UNIT_MS[/^(ms|milli)/.test(unit) ? 'ms' : (unit[0] as keyof typeof UNIT_MS)]
  }
  return ms
}
