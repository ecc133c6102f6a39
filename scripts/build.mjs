import { execSync } from 'node:child_process'
import { chmodSync, rmSync } from 'node:fs'
import { build } from 'vite'

// The compiler leaves the output of deleted sources behind, and that would be packed.
rmSync('dist', { recursive: true, force: true })
execSync('npm run --silent build', { stdio: ['ignore', process.stderr, 'inherit'] })
chmodSync('dist/cli/bin.js', 0o755)
await import('./bundle-core.mjs')
await import('./bundle-dependencies.mjs')

// A shell's own NODE_ENV would put React's development build into the package.
process.env.NODE_ENV = 'production'
await build({ root: 'web', logLevel: 'warn' })
