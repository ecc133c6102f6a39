import type { ResourceLimits } from 'node:worker_threads'

/**
 * The heap of a thread that works through files. By default V8 gives each thread 48 MB for new objects, and where it may
 * use 2 GB or more, it lets the heap grow to four times what is alive before it collects.
 */
export const THREAD_HEAP: ResourceLimits = { maxYoungGenerationSizeMb: 6, maxOldGenerationSizeMb: 2_000 }
