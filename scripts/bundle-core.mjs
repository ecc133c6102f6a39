// Joins the core's modules into few files, as Node spends more time finding and linking them than running them.
// Each layer is imported only through its index, so those can simply point at a bundle.
import { readdirSync, rmSync, writeFileSync } from 'node:fs'
import { build } from 'rolldown'

async function bundle(name, layers) {
  const file = `dist/${name}.js`
  const exported = await Promise.all(
    layers.map(async (layer) => Object.keys(await import(`../dist/${layer}/index.js`))),
  )
  writeFileSync(file, layers.map((layer) => `export * from './${layer}/index.js'\n`).join(''))
  await build({
    input: file,
    platform: 'node',
    external: (id) => (/^[\w@#]/.test(id) && id !== file) || id.endsWith('../messages/index.js'),
    preserveEntrySignatures: 'allow-extension',
    output: { dir: 'dist', chunkFileNames: `${name}-[name].js` },
  })
  for (const [at, layer] of layers.entries()) {
    for (const source of readdirSync(`dist/${layer}`, { recursive: true }))
      if (source.endsWith('.js')) rmSync(`dist/${layer}/${source}`)
    writeFileSync(`dist/${layer}/index.js`, `export { ${exported[at].join(', ')} } from '../${name}.js'\n`)
  }
}

await bundle('core', ['scope', 'model', 'permissions', 'executor', 'record', 'undo', 'agent'])
// By itself, since browsers load it too.
await bundle('messages', ['messages'])
