/** How long a provider asked us to wait, if it did. Gemini says it in the body. */
export function retryAfterMs(headers: Record<string, string> = {}, body = ''): number | undefined {
  const header = headers['retry-after'] ?? ''
  const ms = [
    Number.parseFloat(headers['retry-after-ms'] ?? ''),
    /^[a-z]/i.test(header) ? Date.parse(header) - Date.now() : Number.parseFloat(header) * 1000,
    Number(/"retryDelay"\s*:\s*"([\d.]+)s"/.exec(body)?.[1]) * 1000,
  ].find(Number.isFinite)
  return ms === undefined ? undefined : Math.max(0, Math.ceil(ms))
}
