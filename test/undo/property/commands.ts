// Draws what the agent and the person do to the project. Each line that they write is unique.
import * as fs from 'node:fs'
import { dirname, join } from 'node:path'
import type { History } from './history.ts'
import type { Random } from './random.ts'
import { isFile, isFolder, isGitSlot, isWithin, linesOf } from './state.ts'
import { runShell, SECRET } from './template.ts'

export interface Command {
  /** The command for a shell. */
  text: string
  /** Does the same, where it can without starting a process. Like the command, it may fail. */
  run(): void
}

const NEW_FILES = ['n.txt', 'a.txt', 'src/n.txt', 'd/e/n.txt', 'd', 'x.log', '.env.old', 'uploads/n.txt', 'lib/n.txt']
const NEW_FOLDERS = ['d', 'd/e', 'src/f', 'n.txt']
const PATTERNS = ['.env', 'uploads/', 'node_modules/', '*.log', 'src/', 'notes.txt', 'd/', 'lib/']

export class Commands {
  #count = 0
  readonly #random: Random
  readonly #history: History
  readonly #worktree: string

  constructor(random: Random, history: History, worktree: string) {
    this.#random = random
    this.#history = history
    this.#worktree = worktree
  }

  byAgent(): Command {
    return this.#random.weighted([
      [4, () => this.#editLine('agent')],
      [2, () => this.#append('agent')],
      [3, () => this.#create('agent')],
      [3, () => this.#delete(this.#anyPath())],
      [3, () => this.#move()],
      [1, () => this.#copy()],
      [1, () => this.#chmod(this.#anyPath())],
      [1, () => this.#makeFolder()],
      [1, () => this.#link()],
      [1, () => this.#toggleIgnored()],
      [11, () => this.#git()],
    ])()
  }

  byHand(): Command {
    return this.#random.weighted([
      [7, () => this.#editLine('person')],
      [6, () => this.#append('person')],
      [4, () => this.#create('person')],
      [1, () => this.#delete(this.#file())],
      [1, () => this.#chmod(this.#file())],
      [1, () => this.#toggleIgnored()],
    ])()
  }

  personsCommit(): Command {
    const message = this.#line('mine')
    const stage = this.#random.percent(30) ? 'git add -A; ' : ''
    return this.#inRepository(`${stage}git commit -qam ${message} --allow-empty`)
  }

  /** A change to git's state alone, other than a commit. */
  personsGit(): Command {
    const name = this.#line('mine')
    return this.#inRepository(
      this.#random.pick([`git branch ${name}`, `git tag ${name}`, 'git add -A', 'git reset -q']),
    )
  }

  changeOf(author: string, path: string): Command {
    return this.#random.weighted([
      [6, () => this.#editLine(author, path)],
      [4, () => this.#append(author, path)],
      [1, () => this.#delete(path)],
      [1, () => this.#chmod(path)],
    ])()
  }

  readonly someFile = () => this.#file()
  readonly newLine = (author: string) => this.#line(author)

  /** A call of the `write` or the `edit` tool. */
  declaredEdit(): { name: string; args: Record<string, string> } {
    const path = this.#file()
    const lines = linesOf(this.#history.now.get(path)).filter((line) => line !== SECRET)
    if (lines.length === 0 || this.#random.percent(35)) {
      const target = this.#random.percent(50) ? path : this.#newPath()
      return { name: 'write', args: { path: target, content: `${this.#line('agent')}\n` } }
    }
    return {
      name: 'edit',
      args: { path, oldText: `${this.#random.pick(lines)}\n`, newText: `${this.#line('agent')}\n` },
    }
  }

  #editLine(author: string, path = this.#file()): Command {
    const line = this.#line(author)
    const at = this.#random.below(linesOf(this.#history.now.get(path)).length || 1)
    return this.#command(`sed -i '${at + 1}s/.*/${line}/' ${path}`, [path], (file) => {
      const lines = fs.readFileSync(file, 'utf8').split('\n').slice(0, -1)
      fs.writeFileSync(file, `${lines.with(at, line).join('\n')}\n`)
    })
  }

  #append(author: string, path = this.#file()): Command {
    const line = this.#line(author)
    return this.#command(`echo ${line} >> ${path}`, [path], (file) => fs.appendFileSync(file, `${line}\n`))
  }

  #create(author: string): Command {
    const [path, one, two] = [this.#newPath(), this.#line(author), this.#line(author)]
    return this.#command(`mkdir -p ${dirname(path)}; printf '${one}\\n${two}\\n' > ${path}`, [path], (file) => {
      fs.mkdirSync(dirname(file), { recursive: true })
      fs.writeFileSync(file, `${one}\n${two}\n`)
    })
  }

  #delete(path: string): Command {
    return this.#command(`rm -rf ${path}`, [path], (file) => fs.rmSync(file, { recursive: true }))
  }

  #move(): Command {
    const [from, to] = [this.#anyPath(), this.#newPath()]
    return this.#command(`mv -T ${from} ${to}`, [from, to], fs.renameSync)
  }

  #copy(): Command {
    const [from, to] = [this.#file(), this.#newPath()]
    return this.#command(`cp -T ${from} ${to}`, [from, to], (a, b) => fs.writeFileSync(b, fs.readFileSync(a)))
  }

  /** Every mode leaves the owner all rights, so that root and an ordinary user see the same. */
  #chmod(path: string): Command {
    const mode = this.#random.pick(['700', '755', '750'])
    return this.#command(`chmod ${mode} ${path}`, [path], (file) => fs.chmodSync(file, mode))
  }

  #makeFolder(): Command {
    const path = this.#random.pick(NEW_FOLDERS)
    return this.#command(`mkdir -p ${path}`, [path], (folder) => fs.mkdirSync(folder, { recursive: true }))
  }

  /** No target has `..` in it, so no link leads out of the worktree, wherever it is moved. */
  #link(): Command {
    const [target, path] = [this.#random.pick(['b.txt', 'src', 'nowhere']), this.#newPath()]
    return this.#command(`rm -rf ${path}; ln -s ${target} ${path}`, [path], (link) => {
      fs.rmSync(link, { recursive: true, force: true })
      fs.symlinkSync(target, link)
    })
  }

  #toggleIgnored(): Command {
    const [pattern, old] = [this.#random.pick(PATTERNS), linesOf(this.#history.now.get('.gitignore'))]
    const lines = old.includes(pattern) ? old.filter((line) => line !== pattern) : [...old, pattern]
    const text = old.includes(pattern)
      ? `sed -i '${old.indexOf(pattern) + 1}d' .gitignore`
      : `echo '${pattern}' >> .gitignore`
    return this.#command(text, ['.gitignore'], (file) =>
      fs.writeFileSync(file, lines.map((line) => `${line}\n`).join('')),
    )
  }

  #git(): Command {
    const name = this.#line('n')
    const branch = this.#random.pick(['main', 'side'])
    const inProgress = [...this.#history.now.keys()].some((slot) => slot.includes('|operation|'))
    return this.#inRepository(
      this.#random.weighted([
        [3, `git commit -qam ${name} --allow-empty`],
        [2, `git add -A; git commit -qm ${name}`],
        [1, `git commit -qa --amend -m ${name}`],
        [1, `git branch ${name}`],
        [1, 'git branch -D side'],
        [2, `git checkout -q ${branch}`],
        [1, `git checkout -qf ${branch}`],
        [1, `git checkout -qb ${name}`],
        [1, 'git checkout -q --detach'],
        [1, 'git reset -q --hard'],
        [2, 'git reset -q --hard HEAD~'],
        [1, 'git stash -q'],
        [1, 'git stash -qu'],
        [1, 'git stash pop -q'],
        [1, `git tag -f ${this.#random.pick(['v1', name])}`],
        [2, 'git add -A'],
        [1, `git mv b.txt ${this.#random.pick(NEW_FILES)}`],
        [2, 'git clean -qfdx'],
        [2, 'git merge -q side'],
        [2, 'git rebase -q side'],
        [inProgress ? 4 : 0, 'git merge --abort || git rebase --abort'],
        [inProgress ? 4 : 0, `git add -u; git rebase --continue || git commit -qm ${name}`],
        [1, 'git reflog expire --expire=now --all; git repack -adqn; git prune'],
        [
          1,
          'git reset -q --hard HEAD~; git branch -D side; git reflog expire --expire=now --all; git repack -adqn; git prune',
        ],
      ]),
    )
  }

  #inRepository(command: string): Command {
    const isNested = this.#random.percent(22) && this.#history.now.has('lib/.git|repository|')
    const text = isNested ? `cd lib || exit; ${command}` : command
    return { text, run: () => void runShell(text, this.#worktree, dirname(this.#worktree)) }
  }

  #command(text: string, paths: string[], run: (...absolute: string[]) => unknown): Command {
    return {
      text,
      run: () => {
        try {
          run(...paths.map((path) => join(this.#worktree, path)))
        } catch {
          // A command that does not fit the tree fails, as it would in a shell.
        }
      },
    }
  }

  /** Half of the time it is a file that has changed before, since merges and conflicts need two changes to one file. */
  #file(): string {
    const { now, events } = this.#history
    const changed = events.flatMap(({ changes }) => changes.map(({ slot }) => slot))
    const among = (slots: string[]) => slots.filter((slot) => isFile(now.get(slot)) && slot !== '.gitignore').sort()
    const recent = this.#random.percent(50) ? among(changed) : []
    return this.#random.pick(recent.length > 0 ? recent : [...among([...now.keys()]), 'a.txt'])
  }

  #anyPath(): string {
    const { now } = this.#history
    const folders = [...now.keys()].filter((slot) => !isGitSlot(slot) && isFolder(now.get(slot))).sort()
    return this.#random.percent(30) && folders.length > 0 ? this.#random.pick(folders) : this.#file()
  }

  #newPath(): string {
    const canInstall = [...this.#history.now.keys()].some((slot) => isWithin('node_modules/pkg', slot))
    return this.#random.pick(canInstall ? [...NEW_FILES, 'node_modules/pkg/n.js'] : NEW_FILES)
  }

  #line(author: string): string {
    return `${author}-${++this.#count}`
  }
}
