/** What patterns are matched against. Both answers err towards not running the call. */
export interface Subject {
  /** For deny and ask: whether any part of it matches, however that is spelt. */
  touches(pattern: string): boolean
  /** For allow: whether every part of it matches one of the patterns. */
  isCoveredBy(patterns: readonly string[]): boolean
}
