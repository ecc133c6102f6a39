// Turns samples into medians, and medians into Markdown.
import type { Value } from '../scenarios/kit.ts'
import type { Outcome } from './processes.ts'

export interface Result {
  metrics: Record<string, { median: Value; samples: Value[] }>
  errors: string[]
}

export interface Report {
  machine: string
  /** Package versions by adapter, in column order. */
  adapters: Record<string, Record<string, string>>
  scenarios: Record<string, { repeats: number; seconds: number; results: Record<string, Result> }>
}

function show(value: Value): string {
  if (typeof value === 'boolean') return value ? 'yes' : 'no'
  if (typeof value === 'string' || Number.isInteger(value)) return String(value)
  return value.toFixed(value < 10 ? 1 : 0)
}

/** The median of numbers. Other values must agree, or else all are listed. */
function median(samples: Value[]): Value {
  if (samples.every((value) => typeof value === 'number')) {
    const sorted = samples.toSorted((a, b) => a - b)
    const middle = (sorted.length - 1) / 2
    return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2
  }
  return new Set(samples).size === 1 ? samples[0] : `varies: ${samples.map(show).join(' / ')}`
}

export function summarize(outcomes: Outcome[]): Result {
  const taken = outcomes.flatMap((outcome) => ('sample' in outcome ? [outcome.sample] : []))
  const metrics: Result['metrics'] = {}
  for (const label of Object.keys(taken[0] ?? {})) {
    const samples = taken.map((sample) => sample[label])
    metrics[label] = { median: median(samples), samples }
  }
  return { metrics, errors: outcomes.flatMap((outcome) => ('error' in outcome ? [outcome.error] : [])) }
}

function cell({ metrics, errors }: Result, label: string): string {
  if (errors.length > 0) return 'error'
  return label in metrics ? show(metrics[label].median) : 'n/a'
}

export function toMarkdown({ machine, adapters, scenarios }: Report): string {
  const names = Object.keys(adapters)
  const rows = [
    ['scenario', 'measure', ...names],
    ['---', '---', ...names.map(() => '---:')],
  ]
  const notes = [machine]

  for (const [name, packages] of Object.entries(adapters)) {
    const versions = Object.entries(packages).map((entry) => entry.join(' '))
    if (versions.length > 0) notes.push(`${name}: ${versions.join(', ')}`)
  }
  for (const [scenario, { results }] of Object.entries(scenarios)) {
    const labels = new Set(names.flatMap((name) => Object.keys(results[name].metrics)))
    for (const label of labels.size > 0 ? labels : ['']) {
      rows.push([scenario, label, ...names.map((name) => cell(results[name], label))])
    }
    for (const name of names) {
      for (const error of new Set(results[name].errors)) notes.push(`error in ${scenario}, ${name}: ${error}`)
    }
  }
  const effort = Object.entries(scenarios).map(([name, s]) => `${name} ${s.repeats} in ${Math.round(s.seconds)} s`)
  notes.push(`Samples per adapter, and time for all adapters: ${effort.join(', ')}`)

  return [...rows.map((row) => `| ${row.join(' | ')} |`), '', ...notes.map((note) => `- ${note}`)].join('\n')
}
