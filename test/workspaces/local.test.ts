import { describe } from 'vitest'
import { conformance } from './conformance/index.ts'
import { localPlace } from './rig/project.ts'

describe.runIf(process.platform === 'linux')('on this machine', () => conformance(localPlace))
