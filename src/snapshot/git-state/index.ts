// Records git's own state, and takes changes to it back. See docs/undo-git.md.
// Each of these imports only from those after it:
//   apply/    makes a repository match a planned state
//   plan/     decides what goes back and what stays, and words the report
//   recorder.ts, changes.ts and head.ts capture states, compare two captures, and find the HEAD over a path
//   merge/    merges refs, the stash, the config and the index, three ways
//   objects/  preserves, queries and frees git's objects
//   read/     reads a git folder
//   state/    says what a state is, how it is stored, and how two differ
//   formats/  parses and writes git's file formats
export { abandonGit } from './apply/abandon.ts'
export { applyGit } from './apply/apply.ts'
export { gitChangesBetween } from './changes.ts'
export { headOver } from './head.ts'
export { collectGitObjects } from './objects/collect.ts'
export { planGit } from './plan/plan.ts'
export { GitRecorder } from './recorder.ts'
export type { GitStates } from './state/state.ts'
