// Takes one sample of one scenario with one adapter, and sends it to the parent.
import type { Scenario } from '../scenarios/kit.ts'
import type { Outcome } from './processes.ts'

const [scenario, url, module] = process.argv.slice(2)
process.on('disconnect', () => process.exit())

const { measure }: { measure: Scenario } = await import(`../scenarios/${scenario}.ts`)
const outcome: Outcome = await measure({ url, module }).then(
  (sample) => ({ sample }),
  (error) => ({ error: String(error) }),
)
process.send?.(outcome, () => process.exit())
