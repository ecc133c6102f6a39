// Belay's targets, as ratios within one report.
import type { Report } from './report.ts'

const OURS = ['belay', 'belay-ai-sdk']
const BASELINES = ['floor', 'provider']

/** The targets are for Belay on its own model. */
const TARGETS = [
  { scenario: 'abort-stream', metric: 'abort to settled, ms', atMost: 1 },
  { scenario: 'step', metric: 'wall per step, ms', atMost: 0.55 },
  { scenario: 'delta-cpu', metric: 'CPU per delta, µs', atMost: 0.7 },
  { scenario: 'heap', metric: 'heap per live run, KiB', atMost: 0.8 },
  { scenario: 'import', metric: 'import and first reply, ms', atMost: 0.5 },
]

/** A table of the targets that the report has the figures for. */
export function targetsTable({ scenarios }: Report): string {
  const rows = TARGETS.flatMap(({ scenario, metric, atMost }) => {
    const medians = Object.entries(scenarios[scenario]?.results ?? {}).flatMap(([name, { metrics }]) => {
      const value = metrics[metric]?.median
      return typeof value === 'number' ? [{ name, value }] : []
    })
    const [best] = medians
      .filter(({ name }) => ![...OURS, ...BASELINES].includes(name))
      .sort((a, b) => a.value - b.value)
    const [own, onPackage] = OURS.map((ours) => medians.find(({ name }) => name === ours)?.value)
    if (own === undefined || !best) return []
    const ratio = (value: number | undefined): string => (value === undefined ? '' : (value / best.value).toFixed(2))
    const verdict = own / best.value <= atMost ? 'met' : 'MISSED'
    return `| ${metric} | ${best.name} | ${ratio(own)} | ${atMost} | ${verdict} | ${ratio(onPackage)} |`
  })
  const head = [
    '| measure | best peer | belay | at most | | belay-ai-sdk |',
    '| --- | --- | ---: | ---: | --- | ---: |',
  ]
  return rows.length > 0 ? [...head, ...rows].join('\n') : ''
}
