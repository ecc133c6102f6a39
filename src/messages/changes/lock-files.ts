/** For each lock file: the folder beside it that it is installed into, and the command that does so. */
export const LOCK_FILES: Readonly<Record<string, { folder: string; command: string }>> = {
  'package-lock.json': { folder: 'node_modules', command: 'npm install' },
  'npm-shrinkwrap.json': { folder: 'node_modules', command: 'npm install' },
  'pnpm-lock.yaml': { folder: 'node_modules', command: 'pnpm install' },
  'yarn.lock': { folder: 'node_modules', command: 'yarn install' },
  'bun.lock': { folder: 'node_modules', command: 'bun install' },
  'bun.lockb': { folder: 'node_modules', command: 'bun install' },
  'uv.lock': { folder: '.venv', command: 'uv sync' },
  'poetry.lock': { folder: '.venv', command: 'poetry sync' },
  'Pipfile.lock': { folder: '.venv', command: 'pipenv sync' },
  'Podfile.lock': { folder: 'Pods', command: 'pod install' },
  'Cargo.lock': { folder: 'target', command: 'cargo build' },
}
