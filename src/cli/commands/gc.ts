import { EXIT } from '../exit.ts'
import { diskLine } from '../render/disk.ts'
import type { SessionFlags } from '../setup/flags.ts'
import { withSessions } from '../setup/sessions.ts'

/** `belay gc`: frees the snapshots that no session needs, of every folder. */
export async function gc(flags: SessionFlags): Promise<number> {
  const use = await withSessions(flags, (runtime) => runtime.gc())
  console.log(diskLine(use))
  return use.failed ? EXIT.failed : EXIT.done
}
