// Peak memory for commands that change a great deal. Each case runs in a process of its own, without a TypeScript loader.
// Pass `large` or `many` for one command, and `log` or `compare` for one way of recording.
import { execFileSync } from 'node:child_process'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { printTable, printTarget } from './support.ts'

const TARGET_MB = 400
const PROGRAM = fileURLToPath(new URL('memory-case.mjs', import.meta.url))

const COMMANDS = {
  large: {
    name: '40 files of 3.5 MB',
    files: 40,
    command: 'for n in $(seq 40); do seq -f "line %.0f of the text in file $n" 110000 | head -c 3500000 > $n.txt; done',
  },
  many: {
    name: '100,000 files',
    files: 100_000,
    command:
      'for d in $(seq 100); do mkdir -p out/part-$d; for n in $(seq 1000); do echo "file $n of $d" > out/part-$d/file-$n.txt; done; done',
  },
}

/** What `memory-case.mjs` prints. Sizes are in bytes. */
interface Measured {
  belay: number
  recorder: number
  ms: number
  laterMs: number
  messageBytes: number
}

const chosen = <T extends string>(names: T[]): T[] =>
  names.some((name) => process.argv.includes(name)) ? names.filter((name) => process.argv.includes(name)) : names
const megabytes = (bytes: number): number => Math.round(bytes / 1e6)

function measure(...args: string[]): Measured {
  return JSON.parse(execFileSync(process.execPath, [PROGRAM, ...args], { encoding: 'utf8' }))
}

const rows = chosen(['large', 'many'] as const satisfies (keyof typeof COMMANDS)[]).flatMap((key) =>
  chosen(['log', 'compare']).map((recording) => {
    const { name, files, command } = COMMANDS[key]
    const dir = mkdtempSync(join(tmpdir(), 'belay-bench-'))
    try {
      const turn = measure('turn', dir, recording, String(files), command)
      const undo = measure('undo', dir, recording, String(files))
      return {
        command: name,
        recording,
        'Belay MB': megabytes(turn.belay),
        'recorder MB': megabytes(turn.recorder),
        'sum MB': megabytes(turn.belay + turn.recorder),
        'messages MB': (turn.messageBytes / 1e6).toFixed(1),
        'turn s': (turn.ms / 1000).toFixed(1),
        'later turn ms': Math.round(turn.laterMs),
        'undo MB': megabytes(undo.belay),
        'undo s': (undo.ms / 1000).toFixed(1),
      }
    } finally {
      rmSync(dir, { recursive: true, force: true })
    }
  }),
)
printTable(rows)
for (const { command, recording, 'sum MB': sum } of rows)
  printTarget(`under ${TARGET_MB} MB for ${command}, with ${recording}`, `${sum} MB`, sum < TARGET_MB)
