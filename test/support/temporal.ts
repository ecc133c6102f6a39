import { execFile } from 'node:child_process'
import { promisify } from 'node:util'

export { hasTemporal, startTemporal } from '../../scripts/services.mjs'

/** Runs Temporal's own command against a server, as an operator would. */
export async function temporalCli(address: string, ...args: string[]): Promise<string> {
  return (await promisify(execFile)('temporal', [...args, '--address', address])).stdout
}
