import { defineConfig } from 'vite'

export default defineConfig({
  // Relative, so that the page works wherever the app is mounted.
  base: './',
  build: {
    outDir: '../dist/web',
    emptyOutDir: true,
    // The content security policy allows fonts from files alone.
    assetsInlineLimit: 0,
    license: { fileName: 'licenses.txt' },
    chunkSizeWarningLimit: 800,
    // Libraries' "use client" means nothing in a page that is all client.
    rolldownOptions: { checks: { moduleLevelDirective: false, pluginTimings: false } },
    reportCompressedSize: false,
  },
})
