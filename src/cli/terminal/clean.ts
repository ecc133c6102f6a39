import { withoutControls } from '../../messages/index.ts'

// biome-ignore lint/suspicious/noControlCharactersInRegex: finding them is this file's job
const SEQUENCES = /\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b\([0B]/g

/** Text that a terminal can only display: no escape sequence, and no control character but tab and newline. */
export function clean(text: string): string {
  return withoutControls(text.replace(SEQUENCES, ''))
}

/** The clean lines of a program's output that are not blank. Of a line that redraws itself, only the last form. */
export function outputLines(output: string): string[] {
  return output
    .split('\n')
    .map((line) => clean(line.trimEnd().split('\r').at(-1) ?? '').trimEnd())
    .filter(Boolean)
}
