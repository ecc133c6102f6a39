import { clean } from './terminal/clean.ts'

/** Prints the library's warnings like Belay's other lines. Node's own form adds a process id and advice for programmers. */
export function printWarningsPlainly(): void {
  // Node prints through a listener. There is none if warnings are turned off, and then they stay off.
  const printers = process.listeners('warning')
  if (printers.length === 0) return
  process.removeAllListeners('warning').on('warning', (warning) => {
    if (warning.name === 'BelayWarning') console.error(`belay: ${clean(warning.message)}`)
    else for (const print of printers) print(warning)
  })
}
