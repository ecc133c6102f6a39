import { existsSync, mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { runCli } from '../../support/cli.ts'
import { startMock } from '../../support/mock/index.ts'
import { scratchDir } from '../../support/scratch.ts'

/** A real MCP server, which adds a line to the file `starts` in its folder whenever it starts. */
export const SERVER = {
  command: process.execPath,
  args: [join(import.meta.dirname, '../../integrations/mcp-plain-server.mjs')],
}

/** A home folder with the repository `app`, whose owner has configured a mock as the model. */
export async function configured({ replies = [], personal = {}, project = undefined, files = {} } = {}) {
  const mock = await startMock('openai-compatible', replies)
  const home = scratchDir({ 'app/.git/HEAD': 'ref: refs/heads/main\n', 'app/pkg/a.txt': 'a\n', ...files })
  const save = (path, value) => {
    mkdirSync(dirname(join(home, path)), { recursive: true })
    writeFileSync(join(home, path), typeof value === 'string' || Buffer.isBuffer(value) ? value : JSON.stringify(value))
  }
  save('.config/belay/config.json', { model: `openai-compatible/${mock.modelId}`, baseUrl: mock.url, ...personal })
  if (project) save('app/.belay/config.json', project)
  const options = { cwd: join(home, 'app'), env: { HOME: home, BELAY_DATA_DIR: scratchDir() } }
  const belay = (...args) => runCli(args, options)
  return {
    ...{ mock, home, options, save, belay },
    has: (path) => existsSync(join(home, path)),
    /** Trusts the project as a script does. */
    async trust(...flags) {
      const [, digest] = /--digest (\w+)/.exec((await belay('trust', ...flags)).stderr)
      return belay('trust', ...flags, '--digest', digest)
    },
  }
}
