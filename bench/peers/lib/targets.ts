// Belay's targets, as ratios within one report.
import type { Report } from './report.ts'

const BASELINES = ['floor', 'provider']

const TARGETS = [
  { scenario: 'abort-stream', metric: 'abort to settled, ms', against: 'fastest peer', atMost: 1.1 },
  { scenario: 'step', metric: 'wall per step, ms', against: 'fastest peer', atMost: 0.7 },
  { scenario: 'delta-cpu', metric: 'CPU per delta, µs', against: 'provider', atMost: 1.15 },
  { scenario: 'heap', metric: 'heap per live run, KiB', against: 'provider', atMost: 1.15 },
  { scenario: 'import', metric: 'import and first reply, ms', against: 'fastest peer', atMost: 0.8 },
]

/** A table of the targets that the report has the figures for. */
export function targetsTable({ scenarios }: Report): string {
  const rows = TARGETS.flatMap(({ scenario, metric, against, atMost }) => {
    const medians = Object.entries(scenarios[scenario]?.results ?? {}).flatMap(([name, { metrics }]) => {
      const value = metrics[metric]?.median
      return typeof value === 'number' ? [{ name, value }] : []
    })
    const ours = medians.find(({ name }) => name === 'belay')
    const [best] = medians
      .filter(({ name }) => (against === 'provider' ? name === against : ![...BASELINES, 'belay'].includes(name)))
      .sort((a, b) => a.value - b.value)
    if (!ours || !best) return []
    const ratio = ours.value / best.value
    return `| ${metric} | ${best.name} | ${ratio.toFixed(2)} | ${atMost} | ${ratio <= atMost ? 'met' : 'MISSED'} |`
  })
  return rows.length > 0
    ? ['| measure | against | ratio | at most | |', '| --- | --- | ---: | ---: | --- |', ...rows].join('\n')
    : ''
}
