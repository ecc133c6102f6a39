// What the model is told about the sandbox, and how it asks to leave it.

import { z } from 'zod'
import type { SandboxPolicy } from '../../workspace/index.ts'

export const unsandboxed = z
  .boolean()
  .optional()
  .describe('Only when the sandbox refused something that the task needs: asks the user to let it run outside')

export function aboutSandbox({ writable = [], network, ports = [] }: SandboxPolicy): string {
  const hosts = typeof network === 'object' ? network : []
  const reach = network === true ? 'any host' : hosts.length > 0 ? `only ${hosts.join(', ')}` : 'no network'
  return [
    `Commands run in a sandbox. They can write only in ${['the worktree', '$TMPDIR', ...writable].join(', ')},`,
    `and not to git's hooks or config. They cannot read credentials, and reach ${reach}.`,
    'Empty folders named .belay and .mcp.json belong to the sandbox, so leave them alone.',
    ...(ports.length > 0 ? [`The user can reach a server that listens on port ${ports.join(' or ')}.`] : []),
  ].join(' ')
}
