import type { WorkspacePath } from '../workspace.ts'

/** Uses the snapshots' own rules, so that both agree on what is private. They load only when first needed. */
export async function isIgnored({ worktree, path }: WorkspacePath): Promise<boolean> {
  const [{ ignoreTester }, { isGloballyIgnored }] = await Promise.all([
    import('../../snapshot/scan/ignore-rules.ts'),
    import('../../snapshot/scan/global-ignore.ts'),
  ])
  return ignoreTester(worktree)(path) || isGloballyIgnored(path)
}
