import { execSync } from 'node:child_process'
import { chmodSync, rmSync } from 'node:fs'

// The compiler leaves the output of deleted sources behind, and that would be packed.
rmSync('dist', { recursive: true, force: true })
execSync('npm run --silent build', { stdio: ['ignore', process.stderr, 'inherit'] })
chmodSync('dist/cli/bin.js', 0o755)
