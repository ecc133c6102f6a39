import { type Command, InvalidArgumentError, Option } from 'commander'
import { collect } from '../../setup/collect.ts'
import type { ClusterFlags } from '../cluster/flags.ts'

export const DEFAULT_PORT = 4747

export interface ServeFlags extends ClusterFlags {
  port?: number
  host: string
  token?: string
  allowedHost?: string[]
  allowedOrigin?: string[]
}

function port(value: string): number {
  if (/^\d{1,5}$/.test(value) && Number(value) <= 65_535) return Number(value)
  throw new InvalidArgumentError('Give a number from 0 to 65535.')
}

/** To Node, an empty host is every address of the machine. */
function host(value: string): string {
  if (value.trim()) return value.trim().replace(/^\[|\]$/g, '')
  throw new InvalidArgumentError('Give an address, such as 127.0.0.1.')
}

export function addServeFlags(command: Command): Command {
  return command
    .option('--port <number>', `0 picks one (default: ${DEFAULT_PORT}, or a free one if that is taken)`, port)
    .option('--host <address>', 'the address to listen on', host, '127.0.0.1')
    .addOption(new Option('--token <token>', 'what clients must send; made if none is given').env('BELAY_TOKEN'))
    .option('--allowed-host <name>', 'a name that the server is reached by; repeatable', collect)
    .option('--allowed-origin <origin>', 'a site whose pages may call the API; repeatable', collect)
    .option('--workspace-on-workers', "with --temporal: reach the workers' --workspace through them")
}
