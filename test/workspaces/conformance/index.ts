import { describe } from 'vitest'
import { bothWays } from '../../support/recording.ts'
import { startIn } from '../rig/project.ts'
import { appCommands, commands } from './commands.ts'
import { fileTools } from './files.ts'
import { permissions } from './permissions.ts'
import { recordedUndo, undoChoices } from './undo.ts'

/** What holds in every workspace. `newPlace` makes an empty worktree in the one under test. */
export function conformance(newPlace) {
  const open = async (files, options) => startIn(await newPlace(), files, options)
  describe('file tools', () => fileTools(open))
  describe('permissions', () => permissions(open))
  bothWays('commands', (way) => commands(open, way))
  describe("the app's commands", () => appCommands(open))
  bothWays('undo', (way) => recordedUndo(open, way))
  describe('undo', () => undoChoices(open))
}
