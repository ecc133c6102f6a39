import { z } from 'zod'
import { defineTool, type Tool } from '../../executor/index.ts'
import { BelayError } from '../../messages/index.ts'
import {
  type ChangeRequest,
  currentWorkspace,
  digestOf,
  type SandboxPolicy,
  type Workspace,
} from '../../workspace/index.ts'
import { type FileChange, pendingChangeOf, resultOf } from './change.ts'
import { filePath } from './path-parameter.ts'
import { withPrivacy } from './privacy.ts'
import { assertNotStale, expectedAt, noteView } from './staleness.ts'

const parameters = z.object({ path: filePath, content: z.string().describe('The whole content of the file') })

type Args = z.infer<typeof parameters>

export function writeTool(sandbox?: SandboxPolicy): Tool {
  return defineTool({
    name: 'write',
    description:
      'Create a text file, with any missing folders, or replace all of an existing one. To change a part, use edit.',
    parameters,
    exclusive: true,
    writes: ({ path }) => [path],
    previewChange: (args, worktree) =>
      planWrite(currentWorkspace(), worktree, parameters.parse(args), sandbox).then(pendingChangeOf),
    async execute(args, { worktree, signal }) {
      const workspace = currentWorkspace()
      const request = { ...requestFor(worktree, args), sandbox }
      let changed = await workspace.changeFile({ ...request, expect: expectedAt(request) }, signal)
      if (!changed.isDone) {
        // The file is stale, or else the path is a link to a file of which the model knows enough.
        assertNotStale(changed)
        const expect = { path: changed.path, digest: digestOf(changed.before ?? '') }
        changed = await workspace.changeFile({ ...request, expect }, signal)
      }
      if (!changed.isDone)
        throw new BelayError('file-changed', `Something else has just changed ${changed.path}. Read it and try again.`)
      noteView({ how: 'write', path: changed.path, digest: digestOf(changed.after) })
      return resultOf(withPrivacy(changed, { before: '', after: args.content }))
    },
  })
}

export async function planWrite(
  workspace: Workspace,
  worktree: string,
  args: Args,
  sandbox?: SandboxPolicy,
): Promise<FileChange> {
  const changed = await workspace.changeFile({ ...requestFor(worktree, args), sandbox, dryRun: true })
  return withPrivacy(changed, { before: '', after: args.content })
}

function requestFor(worktree: string, { path, content }: Args): ChangeRequest {
  if (path.endsWith('/')) throw new BelayError('not-a-file', `${path} names a folder. Write a file inside it.`)
  return { worktree, path, edit: { content } }
}
