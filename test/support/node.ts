import { inject } from 'vitest'

/** Flags that make a short-lived Node process cheaper. vitest.config.ts chooses them. */
export const NODE_FLAGS: string[] = inject('nodeFlags')
