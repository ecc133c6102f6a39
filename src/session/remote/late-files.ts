import type { FarOperations } from '../../remote/index.ts'
import type { FarFiles } from '../../snapshot/index.ts'

/** The files of a workspace that a function may have yet to give. What does not wait comes after `reach`. */
export class LateFiles implements FarFiles {
  readonly #find: () => Promise<FarOperations>
  #found: FarOperations | undefined

  constructor(find: () => Promise<FarOperations>) {
    this.#find = find
  }

  async found(): Promise<FarOperations> {
    this.#found ??= await this.#find()
    return this.#found
  }

  reach: FarFiles['reach'] = async () => (await this.found()).reach()
  catchUp: FarFiles['catchUp'] = async () => (await this.found()).catchUp()
  isLogOpen: FarFiles['isLogOpen'] = (id) => this.#found?.isLogOpen(id) ?? false
  isSetId: FarFiles['isSetId'] = (program) => this.#found?.isSetId(program) ?? false
  expectReading: FarFiles['expectReading'] = (...args) => this.#found?.expectReading(...args)
  expectSummary: FarFiles['expectSummary'] = (...args) => this.#found?.expectSummary(...args)
  forget: FarFiles['forget'] = (baselines) => this.#found?.forget(baselines)
  endTurn: FarFiles['endTurn'] = (read) => this.#found?.endTurn(read)
}
