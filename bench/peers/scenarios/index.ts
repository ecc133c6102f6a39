/** Scenarios (`<name>.ts` in this folder) and how many samples each takes by default. */
export const repeats: Record<string, number> = {
  'abort-stream': 100,
  'abort-deaf-tool': 3,
  'abort-batch': 3,
  sibling: 3,
  shell: 3,
  'delta-cpu': 7,
  step: 9,
  import: 15,
  heap: 3,
}
