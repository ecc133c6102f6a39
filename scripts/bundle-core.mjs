// Joins the core's modules into one file, as Node spends more time finding and linking them than running them.
// Each layer is imported only through its index, so those can simply point at the bundle.
import { readdirSync, rmSync, writeFileSync } from 'node:fs'
import { build } from 'rolldown'

const LAYERS = ['messages', 'scope', 'model', 'permissions', 'executor', 'agent']
const BUNDLE = 'dist/core.js'

const exported = await Promise.all(LAYERS.map(async (layer) => Object.keys(await import(`../dist/${layer}/index.js`))))
writeFileSync(BUNDLE, LAYERS.map((layer) => `export * from './${layer}/index.js'\n`).join(''))
await build({
  input: BUNDLE,
  platform: 'node',
  external: (id) => /^[\w@]/.test(id) && !id.startsWith('dist/'),
  preserveEntrySignatures: 'allow-extension',
  output: { dir: 'dist', chunkFileNames: 'core-[name].js' },
})

for (const [at, layer] of LAYERS.entries()) {
  for (const file of readdirSync(`dist/${layer}`)) if (file.endsWith('.js')) rmSync(`dist/${layer}/${file}`)
  writeFileSync(`dist/${layer}/index.js`, `export { ${exported[at].join(', ')} } from '../core.js'\n`)
}
