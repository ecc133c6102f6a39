import { z } from 'zod'

export const filePath = z.string().min(1).describe('The path of the file, relative to the worktree')
