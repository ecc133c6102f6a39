// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these strings are bash
import { symlinkSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { scratchDir } from '../../test/support/scratch.ts'
import { checkRules, parseRule, ruleFor } from './rules.ts'
import { editsInsideWorktree } from './subjects/paths.ts'

const rulesOf = (texts) =>
  Object.entries(texts).flatMap(([action, list]) => list.map((text) => parseRule(action, text)))
const judge = (texts, name, args, more = {}) => ruleFor(rulesOf(texts), { name, args, worktree: '.', ...more })
const shell = (texts, command) => judge(texts, 'shell', { command })

const RISKY = [
  ...['git push *', 'git reset --hard *', 'git clean -df', 'npm publish *', 'cargo publish'],
  ...['docker compose down *', 'kubectl delete *', 'rm -rf *'],
].map((pattern) => `shell(${pattern})`)

describe('writing a rule', () => {
  it.each([
    ['shell', { tool: 'shell' }],
    [' shell(git *) ', { tool: 'shell', pattern: 'git *' }],
    ['shell:npm run test:unit', { tool: 'shell', pattern: 'npm run test:unit' }],
    ['shell(echo $(date))', { tool: 'shell', pattern: 'echo $(date)' }],
  ])('reads %j', (text, rule) => expect(parseRule('deny', text)).toEqual({ action: 'deny', ...rule }))

  it.each(['', 'shell(', 'shell()', 'shell:', '(git)', 'git status', 'read,write', 'shell(a)b'])(
    'refuses %j',
    (text) => {
      expect(() => parseRule('allow', text)).toThrow(`"${text}" is not a rule`)
    },
  )

  it.each([
    [null, 'write it as'],
    [{ action: 'block', tool: 'shell' }, 'its action'],
    [{ action: 'deny', tool: 'shell(rm *)' }, 'its tool'],
    [{ action: 'allow', tool: 'shell', patern: 'ls' }, '"patern"'],
    [{ action: 'allow', tool: 'shell', pattern: /ls/ }, 'its pattern'],
  ])('names the fault of %o', (rule, fault) => {
    const check = () => checkRules([{ action: 'ask', tool: '*' }, rule])
    expect(check).toThrow('rules[1]')
    expect(check).toThrow(fault)
  })
})

it('puts deny before ask, and ask before allow', async () => {
  const rules = { allow: ['*'], ask: ['shell(git *)'], deny: ['sh*(git push *)'] }
  const verdicts = await Promise.all(['ls', 'git log', 'git push'].map((command) => shell(rules, command)))
  expect(verdicts).toEqual(['allow', 'ask', 'deny'])
  expect(await judge({ deny: ['shell'] }, 'shell2', {})).toBeUndefined()
})

describe('a shell command', () => {
  const allow = ['shell(git *)', 'shell(head *)', 'shell(make > log)']

  it.each([
    'git',
    'git  log  --oneline # recent',
    'git log 2>&1 | head -3 && (git status >/dev/null)',
    'git commit -m "a; rm b" "${HOME}"',
    'git show $(git rev-parse HEAD)',
    "git apply <<'END'\n$(rm a)\nEND",
    'make > log',
  ])('is allowed: %j', async (command) => expect(await shell({ allow }, command)).toBe('allow'))

  it.each([
    '',
    'gitk',
    './git log',
    '"git x/../y"',
    'git log > a',
    'git log >& a',
    '{ git log; } >> a',
    'head < a',
    'PAGER=x git log',
    'PATH=.; git log',
    'for PATH in .; do git log; done',
    'git ${PAGER:=x}',
    'git $((a=1))',
    'git() { git log; }',
    'git log "',
    'git $(git log; fi)',
    'git apply <<END\n$(rm a)\nEND',
    'sudo git log',
    'make > log; git log',
  ])('is not allowed: %j', async (command) => expect(await shell({ allow }, command)).toBeUndefined())

  it.each([
    'rm',
    "'r'\\m a",
    '/bin/rm a',
    'A=1 rm a',
    'sudo -u bob env A=1 /bin/rm a',
    'ls | xargs -n1 rm',
    'find . -exec rm {} +',
    `timeout 5 bash -lc 'ls; sh -c "rm a"'`,
    'eval rm a',
    'bash <<END\nrm a\nEND',
    'echo ${a:-$(rm a)}',
    'rm a; echo "',
  ])('is denied: %j', async (command) => expect(await shell({ deny: ['shell(rm *)'] }, command)).toBe('deny'))

  it.each(['echo rm a', 'rmdir a', 'git commit -m "rm a"'])('is not denied: %j', async (command) => {
    expect(await shell({ deny: ['shell(rm *)'] }, command)).toBeUndefined()
  })

  it.each([
    'git -C . push',
    'git --no-pager -c a.b=c --git-dir .git --work-tree=. push origin',
    '/usr/bin/git -C "a b" \'pu\'sh',
    '/usr/lib/git-core/git-push',
    'git -c alias.x=push x',
    "git -c 'alias.x=!git -C . push' x",
    'git config --global alias.x push',
    "git -c core.pager='git push' log",
    'git submodule foreach --recursive git push',
    "git rebase -x 'git push' main",
    'git bisect run git push',
    'git $(git config a.b)',
    'git p${NOTHING}ush',
    'git $NOTHING push',
    'git {push,origin}',
    "git $'\\x70ush'",
    'env A=1 command nice -n 5 timeout 9 git -C . push',
    'time git -C . push',
    `sh -c 'git -C . push'`,
    "env -S'git push'",
    "echo 'git push' | sh",
    'echo push | xargs git',
    'uv run git push',
    'npm --prefix web publish',
    'pnpm exec npm publish',
    'cargo +nightly publish',
    'docker --context prod compose -f a.yml down',
    'kubectl -n prod delete pod a',
    'rm -fr a',
    'rm a -r -f',
    'git -C . reset -q --hard HEAD~',
    'git -C . clean -fd',
  ])('is denied, or asked about, in another spelling: %j', async (command) => {
    expect(await shell({ allow: ['shell'], deny: RISKY }, command)).toBe('deny')
    expect(await shell({ allow: ['shell'], ask: RISKY }, command)).toBe('ask')
  })

  it.each([
    'git stash push',
    'git --no-pager stash push',
    'git -C . log --grep push',
    'git commit -m push',
    'git -C "$DIR" add "$FILE" *',
    'git -c alias.x=log x',
    'git reset --soft HEAD~',
    'git clean -fd build',
    'ls | xargs git add',
    'npm run publish',
    'kubectl -n prod get pod delete',
    'rm -r a',
    "echo 'git push' > notes; sh build.sh",
  ])('is not taken for a denied one: %j', async (command) => {
    expect(await shell({ allow: ['shell'], deny: RISKY }, command)).toBe('allow')
  })

  it.each(['git -C .. status', 'git -c alias.x=status x', 'env git status', 'git-status', 'git $A', 'ls -al'])(
    'is not allowed in another spelling: %j',
    async (command) =>
      expect(await shell({ allow: ['shell(git status *)', 'shell(ls -la)'] }, command)).toBeUndefined(),
  )

  it('is denied when it has too many wrappers to look through', async () => {
    expect(await shell({ deny: ['shell(rm *)'] }, `${'eval '.repeat(20_000)}ls`)).toBe('deny')
    expect(await shell({ deny: ['shell(rm *)'] }, `git ${'foreach '.repeat(20_000)}`)).toBe('deny')
  })

  it('is allowed only if every command in it is, and denied if any is, however they nest', async () => {
    const joins = [' && ', ' || ', '; ', ' | ', ' & ', '\n']
    const nests = ['( % )', '{ %; }', 'git $( % )', 'git "$( % )"', 'git <( % )', 'if git a; then %; fi']
    const { script } = fc.letrec((tie) => ({
      script: fc.oneof(
        { maxDepth: 4 },
        fc.constantFrom('git log', "git 'a;b'", 'git', 'rm a'),
        fc.tuple(tie('script'), fc.constantFrom(...joins), tie('script')).map((parts) => parts.join('')),
        fc.tuple(fc.constantFrom(...nests), tie('script')).map(([nest, inner]) => nest.replace('%', () => inner)),
      ),
    }))
    const property = fc.asyncProperty(script, async (command) => {
      const removes = command.includes('rm a')
      expect(await shell({ allow }, command)).toBe(removes ? undefined : 'allow')
      expect(await shell({ allow, deny: ['shell(rm *)'] }, command)).toBe(removes ? 'deny' : 'allow')
    })
    await fc.assert(property, { seed: 3, numRuns: 300 })
  })
})

describe('a path', () => {
  function project() {
    const folder = scratchDir({ 'real/src/a.ts': '', 'real/.env': '', 'real/.git/config': '', 'outside/b': '' })
    const links = { env: '../.env', out: '../../outside', git: '../.git', dangling: '../../new', loop: 'loop' }
    for (const [name, target] of Object.entries(links)) symlinkSync(target, join(folder, 'real/src', name))
    symlinkSync('real', join(folder, 'worktree'))
    return join(folder, 'worktree')
  }

  it.each([
    ['src/a.ts', 'allow', true],
    ['./src//new/.hidden', 'allow', true],
    ['WORKTREE/src/a.ts', 'allow', true],
    ['src/loop', 'allow', true],
    ['src/../b', undefined, true],
    ['src/../.ENV', 'deny', true],
    ['src/env', 'deny', true],
    ['secrets/a/b', 'deny', true],
    ['../outside/a.pem', 'deny', false],
    ['src/out/b', undefined, false],
    ['src/out/../c', undefined, false],
    ['src/dangling', undefined, false],
    ['src/git/config', undefined, false],
    ['lib/.git', undefined, false],
    ['.belay/config.json', undefined, false],
    ['lib/.Belay/config.jsonc', undefined, false],
    ['~/a', undefined, false],
  ])('%s gets %s, and is an edit inside the worktree: %s', async (written, verdict, inside) => {
    const worktree = project()
    const path = written.replace('WORKTREE', worktree)
    const rules = { allow: ['*(./src/**)'], deny: ['*(.env)', '*(secrets/)', '*(**/*.pem)'] }
    expect(await judge(rules, 'read', { path }, { worktree })).toBe(verdict)
    expect(await judge(rules, 'move', {}, { worktree, writes: ['src/a.ts', path] })).toBe(verdict)
    expect(await editsInsideWorktree({ worktree, writes: ['src/a.ts', path] })).toBe(inside)
  })

  it('matches an absolute pattern', async () => {
    const worktree = project()
    expect(await judge({ deny: [`read(${worktree}/src/*)`] }, 'read', { path: 'src/a.ts' }, { worktree })).toBe('deny')
  })

  it.each([[undefined], [[]]])('is no edit where the writes are %j', async (writes) => {
    expect(await editsInsideWorktree({ worktree: '.', writes })).toBe(false)
  })
})

it('matches other calls by their strings: all of them to allow, any to deny', async () => {
  const rules = { allow: ['mail(*@example.com)'], deny: ['mail(boss@*)'] }
  expect(await judge(rules, 'mail', { to: ['a@example.com'], copies: 2 })).toBe('allow')
  expect(await judge(rules, 'mail', { to: ['a@example.com', 'b@example.org'] })).toBeUndefined()
  expect(await judge(rules, 'mail', { to: ['a@example.com', 'boss@example.com'] })).toBe('deny')
  expect(await judge(rules, 'mail', {})).toBeUndefined()
})
