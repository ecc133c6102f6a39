import type { SearchResult } from '../../workspace/index.ts'

/** The results for the model, one on each line, followed by any notes in brackets. */
export function formatResults({ results, truncated, warnings }: SearchResult, whenEmpty: string): string {
  const notes = [truncated && 'There are more. Narrow the pattern or the path.', warnings]
  const body = results.length === 0 && !warnings ? [whenEmpty] : results
  return [...body, ...notes.flatMap((note) => (note ? [`[${note}]`] : []))].join('\n')
}
