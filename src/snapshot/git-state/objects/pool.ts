import { spawnSync } from 'node:child_process'
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs'
import { devNull } from 'node:os'
import { BelayError } from '../../../messages/index.ts'
import { codeOf } from '../../errors.ts'
import { readTextOrEmpty } from '../../files.ts'
import { gitMissing, gitTimedOut, SLOW_GIT_MS } from '../../git/command.ts'
import type { Repository } from '../../repository/repository.ts'
import type { ObjectFormat } from '../formats/refs.ts'

export const POOLS_FOLDER = 'git-objects'

const CONFIG = '[core]\n\trepositoryformatversion = 1\n\tbare = true\n'
const FLAGS = ['--no-pager', '--no-replace-objects', '-c', 'core.commitGraph=false', '-c', 'core.multiPackIndex=false']

/** Which objects a call of git sees. */
export interface ObjectView {
  /** The `objects` folder that git writes to. By default it is the pool's. */
  primary?: string
  /** More `objects` folders to read. */
  alternates?: readonly string[]
  /** The commits at which history ends. */
  shallow?: readonly string[]
}

/**
 * The preserved objects of all of a worktree's repositories that use one hash function. It is a bare repository with
 * no refs, and the only one that this module runs git in. A user's repository only lends it an `objects` folder, so no
 * hook, setting, replace ref or remote of theirs has any effect.
 */
export class Pool {
  readonly objectsDir: string
  readonly repository: Repository
  readonly #path: string
  readonly #format: ObjectFormat

  constructor(repository: Repository, format: ObjectFormat) {
    this.repository = repository
    this.#format = format
    this.#path = `${repository.path}/${POOLS_FOLDER}/${format === 'sha256' ? 'sha256' : 'sha1'}`
    this.objectsDir = `${this.#path}/objects`
  }

  create(): void {
    const hasFolders = ['refs', 'objects/pack'].every((name) => existsSync(`${this.#path}/${name}`))
    // A power cut can leave an empty file.
    if (hasFolders && readTextOrEmpty(`${this.#path}/HEAD`)) return
    for (const name of ['refs', 'objects/pack']) mkdirSync(`${this.#path}/${name}`, { recursive: true, mode: 0o700 })
    const config = `${CONFIG}[extensions]\n\tobjectformat = ${this.#format}\n`
    this.repository.objects.writeFile(`${this.#path}/config`, config)
    this.repository.objects.writeFile(`${this.#path}/HEAD`, 'ref: refs/heads/main\n')
  }

  /** A path in the store for something temporary. The store's gc removes what a crash leaves there. */
  draftPath(name: string): string {
    return `${this.repository.path}/drafts/${this.repository.threadId}-git-${name}`
  }

  /** Runs git with one line of input for each of `lines`. The output has one character for each byte. */
  git(
    args: readonly string[],
    lines: readonly string[],
    { primary, alternates = [], shallow = [] }: ObjectView,
  ): string {
    this.create()
    const shallowFile = shallow.length > 0 ? this.draftPath('shallow') : undefined
    if (shallowFile) writeFileSync(shallowFile, `${shallow.join('\n')}\n`)
    const env = {
      ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('GIT_'))),
      GIT_CONFIG_GLOBAL: devNull,
      GIT_CONFIG_NOSYSTEM: '1',
      GIT_DIR: this.#path,
      GIT_OBJECT_DIRECTORY: primary ?? this.objectsDir,
      // Quoted, because a path may hold the colon that separates them.
      GIT_ALTERNATE_OBJECT_DIRECTORIES: alternates.map((path) => `"${path.replace(/["\\]/g, '\\$&')}"`).join(':'),
      GIT_SHALLOW_FILE: shallowFile,
      GIT_FLUSH: '0',
    }
    const input = Buffer.from(lines.map((line) => `${line}\n`).join(''), 'latin1')
    const result = spawnSync('git', [...FLAGS, ...args], {
      cwd: this.#path,
      env,
      input,
      maxBuffer: 2 ** 29,
      timeout: SLOW_GIT_MS,
      killSignal: 'SIGKILL',
    })
    if (shallowFile) rmSync(shallowFile, { force: true })
    if (result.status === 0) return result.stdout.toString('latin1')
    if (codeOf(result.error) === 'ENOENT') {
      throw gitMissing()
    }
    if (codeOf(result.error) === 'ETIMEDOUT') throw gitTimedOut('git-failed', args, SLOW_GIT_MS)
    const reason = result.stderr?.toString().trim() || result.error?.message || `it was ended by ${result.signal}`
    throw new BelayError(
      'git-failed',
      `git ${args[0]} failed: ${reason}. Check the disk and the repository, and try again.`,
    )
  }
}
