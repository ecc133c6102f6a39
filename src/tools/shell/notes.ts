import type { CommandEnd } from '../../workspace/index.ts'

/** What the model should know about how a command ended. Nothing, for a plain success. */
export function notesOn(end: CommandEnd): string[] {
  const { exitCode, signal, leftovers, survivors, unprivileged, recorderDied, editors, refusals } = end
  const notes: string[] = []
  if (exitCode !== 0) notes.push(signal ? `[Killed by ${signal}]` : `[Exit code ${exitCode}]`)
  if (recorderDied)
    notes.push('[The process that records changes for undo died, so the command was ended. It may have partly run.]')
  if (editors) {
    const advice = 'Use edit or write, or an option that needs no editor.'
    notes.push(`[${editors.join(', ')} waited for keys, and was ended, as there is no terminal. ${advice}]`)
  }
  if (unprivileged) {
    const advice = 'The command may have partly run. If it needs them, run it with privileged: true.'
    notes.push(`[${unprivileged.join(', ')} got no privileges, since changes were being recorded for undo. ${advice}]`)
  }
  if (refusals) {
    const advice = 'If it must, a command can run with unsandboxed: true, which the user has to approve.'
    notes.push(`[${refusals.join(' ')} ${advice}]`)
  }
  if (leftovers.length > 0) {
    const advice = 'To keep a program running, set background and do not use & or a daemon mode.'
    notes.push(`[Left running by the command, and killed: ${[...new Set(leftovers)].join(', ')}. ${advice}]`)
  }
  if (survivors.length > 0) notes.push(`[Could not be killed: ${survivors.join(', ')}]`)
  return notes
}

export function withNotes(output: string, notes: string[]): string {
  const separator = notes.length > 0 && output && !output.endsWith('\n') ? '\n' : ''
  return output + separator + notes.join('\n')
}
