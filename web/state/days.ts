/** The heading under which the list shows a session that last changed at `time`. */
export function dayOf(time: number, now: number): string {
  const midnight = (at: number): number => new Date(at).setHours(0, 0, 0, 0)
  const days = Math.round((midnight(now) - midnight(time)) / 86_400_000)
  if (days < 2) return days < 1 ? 'Today' : 'Yesterday'
  return days < 7 ? 'Past week' : 'Earlier'
}
