// Records git's own state, and takes changes to it back. See docs/undo-git.md.
export { abandonGit } from './apply/abandon.ts'
export { applyGit } from './apply/apply.ts'
export { gitChangesBetween } from './changes.ts'
export { headOver } from './head.ts'
export { collectGitObjects } from './objects/collect.ts'
export { planGit } from './plan/plan.ts'
export { GitRecorder } from './recorder.ts'
export type { GitStates } from './state/state.ts'
