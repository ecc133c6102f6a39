// The files of Belay's package that are run or read, not imported. A bundler leaves them behind.

import { missingFile } from '../../messages/index.ts'

/** Each name is in the `imports` of package.json. */
const FILES = {
  '#snapshot-worker': 'snapshot thread',
  '#write-log-recorder': 'write-log recorder',
  '#write-log-thread': "write-log recorder's thread",
  '#isolate-child': 'program for isolated tools',
  '#temporal-workflows': 'Temporal workflows',
  '#web-chat': 'web chat',
}

/**
 * For the environment of `process.execPath`. In a program made by `bun build --compile`, that is the program itself, which
 * would start over in place of running the file that it is given.
 */
export const RUN_FILE_ENV: NodeJS.ProcessEnv = process.versions.bun ? { BUN_BE_BUN: '1' } : {}

const found = new Map<string, string>()

/** Throws `missing-file` if the file is not there. */
export function packageFile(name: keyof typeof FILES): string {
  return find(FILES[name], name)
}

/** Throws `missing-file` if the program is not there. */
export function ripgrepFile(): string {
  const { platform, arch } = process
  const program = `@vscode/ripgrep-${platform}-${arch}/bin/${platform === 'win32' ? 'rg.exe' : 'rg'}`
  return find('copy of ripgrep, which the glob and grep tools run', '@vscode/ripgrep', program)
}

/**
 * Nothing calls this. It leads file tracers to `traced.ts`. Bundlers would fail on that file, so package.json sends them
 * to `untraced.ts`, by the condition `module`, which only they set.
 */
export const forTracers = (): Promise<unknown> => import('#traced-files')

/** Resolves each name from the file that the one before it led to. */
function find(what: string, ...names: string[]): string {
  try {
    // Bundlers recognise an imported `createRequire`, and would try to take in what it resolves.
    const { createRequire } = process.getBuiltinModule('node:module')
    // A CommonJS bundle has no `import.meta.url`.
    const here = import.meta.url ?? __filename
    const path = found.get(what) ?? names.reduce((from, name) => createRequire(from).resolve(name), here)
    found.set(what, path)
    return path
  } catch (cause) {
    throw missingFile(what, cause)
  }
}
