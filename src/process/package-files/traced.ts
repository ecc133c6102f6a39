// This module never runs. It names the files in forms that file tracers can read, so that they copy those files and what
// those import. Next.js uses a tracer for `output: 'standalone'`.

import { createRequire } from 'node:module'
import { arch, platform } from 'node:os'

const require = createRequire(import.meta.url)

require.resolve('#snapshot-worker')
require.resolve('#write-log-recorder')
require.resolve('#write-log-thread')
require.resolve('#isolate-child')
new URL('../../web', import.meta.url)

// These packages work out the names of their native files in ways that not every tracer follows.
require.resolve('@vscode/ripgrep')
require.resolve(`@vscode/ripgrep-${platform()}-${arch()}/bin/rg`)
require.resolve(`@koromix/koffi-linux-${arch()}/linux_${arch()}/koffi.node`)
require.resolve(`@koromix/koffi-linux-${arch()}/musl_${arch()}/koffi.node`)
