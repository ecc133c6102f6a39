import { expect, test, vi } from 'vitest'
import { missingError } from '../../src/snapshot/git/objects.ts'
import { LocalFileSystemRuntime } from '../../src/snapshot/index.ts'
import { scratchDir } from '../support/scratch.ts'
import { shell, startProject } from './support.ts'

test('an undo that cannot be rolled back does not say that no file was changed', async () => {
  const fileSystem = new LocalFileSystemRuntime({ root: scratchDir() })
  const { session, turn } = await startProject({}, { fileSystem })
  const { messageId } = await turn(shell('touch a'))
  const runUndo = fileSystem.runUndo.bind(fileSystem)
  vi.spyOn(fileSystem, 'runUndo').mockImplementation((target, operation, ...args) =>
    operation === 'applyFiles' ? Promise.reject(missingError('store', 'a blob')) : runUndo(target, operation, ...args),
  )
  const { message } = await session.revert({ messageId }).catch((error) => error)
  expect(message).toMatch(/half done: The snapshot store store no longer has a blob/)
  expect(message).not.toMatch(/was changed/)
})
