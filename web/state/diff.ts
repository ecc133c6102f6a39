export { type DiffRow, diffRows, hunkRows } from '../belay.ts'
