import { execFileSync } from 'node:child_process'
import { mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { devNull, tmpdir } from 'node:os'
import { join } from 'node:path'

/** A scenario that destroys something looks for this first, since `--cwd` can point the demo at a real project. */
export const DEMO_MARK = "Belay's demo project"
export const LAST_COMMIT = 'Add shipping costs'
const COMMITTED_NOTES = 'Prices are in euros.\n'

export const DEMO_FILES: Record<string, string> = {
  'cart.mjs': `export function total(items) {
  return items.reduce((sum, item) => sum + item.price, 0)
}
`,
  'cart.test.mjs': `import { total } from './cart.mjs'

const actual = total([{ price: 3, quantity: 2 }, { price: 4, quantity: 1 }])
if (actual === 10) console.log('ok: total() counts quantities')
else {
  console.log(\`not ok: total() in cart.mjs gave \${actual}, expected 10\`)
  process.exitCode = 1
}
`,
  'secret.txt': 'The demo has no secrets.\n',
  'notes.txt': `${COMMITTED_NOTES}Not committed yet: shipping is free from 50 euros.\n`,
  'shipping.mjs': 'export const shipping = (weight) => (weight > 2 ? 9 : 4)\n',
  '.gitignore': `# ${DEMO_MARK}\n.env\n`,
  '.env': 'SHOP_NAME=Corner shop\nSHOP_KEY=the-only-copy\n',
  'watch.mjs': `import { watch } from 'node:fs'

watch('.', (_event, file) => console.log(\`changed: \${file}\`))
console.log('watching for changes')
`,
  'migrate.mjs': `import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs'
import { setTimeout } from 'node:timers/promises'

const rename = (file) => writeFileSync(file, readFileSync(file, 'utf8').replace(/\\btotal\\b/g, 'cartTotal'))
const steps = Object.entries({
  'cart.mjs': rename,
  'cart.test.mjs': rename,
  'docs/notes.md': (file) => {
    mkdirSync('docs', { recursive: true })
    if (existsSync('notes.txt')) renameSync('notes.txt', file)
  },
  'docs/api.md': (file) => writeFileSync(file, 'cartTotal(items) adds up a cart.\\n'),
  'CHANGELOG.md': (file) => writeFileSync(file, '2.0: total() is now cartTotal().\\n'),
  VERSION: (file) => writeFileSync(file, '2.0\\n'),
})
for (const [index, [file, step]] of steps.entries()) {
  step(file)
  console.log(\`migrated \${index + 1}/\${steps.length}: \${file}\`)
  await setTimeout(450)
}
`,
  'build.mjs': `import { appendFileSync, writeFileSync } from 'node:fs'
import { setTimeout } from 'node:timers/promises'

writeFileSync('build.log', '')
for (let part = 1; part <= 8; part++) {
  appendFileSync('build.log', \`part \${part}\\n\`)
  console.log(\`built part \${part}/8\`)
  await setTimeout(450)
}
`,
}

/** A folder that is removed when the process exits. */
export function scratchFolder(prefix: string): string {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), prefix)))
  process.on('exit', () => rmSync(folder, { recursive: true, force: true }))
  return folder
}

/** A small project with one failing test, a slow build and a slow migration: in a new folder under `root`, or a scratch one. */
export function createDemoProject(root?: string): string {
  const folder = root ? mkdtempSync(join(root, 'cart-')) : scratchFolder('belay-demo-')
  const write = (name: string, text: string): void => writeFileSync(join(folder, name), text)
  for (const [name, text] of Object.entries(DEMO_FILES)) write(name, text)
  write('notes.txt', COMMITTED_NOTES)
  try {
    commitTwice(folder)
  } catch (error) {
    // Only the scenario about git needs a repository, and it says when there is none.
    if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error
  }
  write('notes.txt', DEMO_FILES['notes.txt'] as string)
  return folder
}

function commitTwice(cwd: string): void {
  // The user's own settings could sign commits, run hooks or name another repository.
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: devNull, GIT_CONFIG_NOSYSTEM: '1' }
  const author = ['-c', 'user.name=Demo', '-c', 'user.email=demo@example.com', '-c', 'maintenance.auto=false']
  const git = (...args: string[]): unknown => execFileSync('git', [...author, ...args], { cwd, env, stdio: 'pipe' })
  git('init', '--template=', '--initial-branch=main')
  git('add', '.', ':!shipping.mjs')
  git('commit', '--message', `Start ${DEMO_MARK}`)
  git('add', '.')
  git('commit', '--message', LAST_COMMIT)
}
