// The commands of the differential test. Each runs in a worktree that `COMMON` and its own `setUp` have filled.
import { CALLS_SOURCE, HAS_COMPILER, works } from './support.ts'

export interface Program {
  name: string
  isPresent: boolean
  setUp?: string
  command: string
}

export const COMMON = `
  echo a > a; echo b > b; echo secret > .env; printf '.env\\nnode_modules/\\n' > .gitignore
  mkdir -p dir/inner empty; echo 1 > dir/one; echo 2 > dir/inner/two; chmod 755 dir/one
  ln -s dir/inner shortcut; ln -s a link; ln -s missing dangling`

const has = (program: string): boolean => works(`command -v ${program}`)

export const PROGRAMS: Program[] = [
  {
    name: 'git',
    isPresent: has('git'),
    setUp: `git init -q -b main --template=
      git config user.name A; git config user.email a@example.com; git config maintenance.auto false
      git add -A; git commit -qm first; git checkout -qb other; git mv dir moved; echo other > b
      git commit -qam other; git checkout -q main; echo dirty > a; touch untracked`,
    command: `git stash -q; git checkout -qb work; echo c > c; git add c; git commit -qm c; git merge -q --no-edit other
      git stash pop -q; git clean -qfdx; git gc -q --prune=now`,
  },
  {
    name: 'npm',
    isPresent: has('npm') && has('tar'),
    setUp: `mkdir -p package local node_modules/stale; echo stale > node_modules/stale/index.js; echo {} > package.json
      echo '{"name":"packed","version":"1.0.0","bin":"cli.js"}' > package/package.json; echo 1 > package/cli.js
      echo '{"name":"local","version":"1.0.0"}' > local/package.json; tar czf packed.tgz package`,
    command: `cache=$(mktemp -d); trap 'rm -rf $cache' EXIT
      npm install --offline --no-audit --no-fund --no-update-notifier --cache $cache ./packed.tgz ./local`,
  },
  {
    name: 'tar',
    isPresent: has('tar'),
    setUp: `mkdir -p new/dir/inner new/closed; echo new > new/a; ln new/a new/hard; ln -s /nowhere new/link
      echo new > new/dir/inner/two; echo 3 > new/closed/three; chmod 555 new/closed; truncate -s 1100K new/large
      tar cf new.tar -C new .; chmod 755 new/closed; rm -r new`,
    command: 'tar xpf new.tar; tar czf dir.tgz --remove-files dir',
  },
  {
    name: 'sed, cp and mv',
    isPresent: true,
    setUp: 'for name in large dir/large dir/inner/large; do echo $name > $name; truncate -s 1100K $name; done',
    command: `sed -i s/a/A/ a link; sed -i.bak s/b/B/ b; cp -a dir copy; cp -a link dangling copy; cp -p dir/one b
      mv dir moved; echo more >> moved/inner/two; rm moved/large; mv -T moved/inner empty; mv moved/ again/
      mkdir dir; mv large dir/one; truncate -s 9 dir/one; mv .env again; install -D -m 700 a deep/er/a
      echo > 'odd "name'$'\\n''é'; chmod -R go-rx copy; touch gone; rm gone; rm missing 2> /dev/null || rmdir again 2> /dev/null || true`,
  },
  {
    name: 'links, and paths through them',
    isPresent: true,
    setUp: 'echo twin > twin; ln twin dir/twin; echo c > c; echo d > d; echo e > e',
    command: `echo more >> link; echo made > dangling; echo up > shortcut/../up; (cd shortcut; rm ../one; echo x >> two)
      ln b hard; mv b renamed; echo more >> hard; ln -sfn empty shortcut; touch shortcut/new
      echo more >> twin
      exec 3< c 4< dir 5< d; echo fd > /proc/self/fd/3; echo fd > /dev/fd/4/new; echo fd > /proc/$$/fd/5
      echo cwd > /proc/self/cwd/e; echo root > "/proc/self/root$PWD/rooted"`,
  },
  {
    name: 'python',
    isPresent: has('python3'),
    setUp: 'echo "x = 1" > module.py',
    command: `python3 -c "
import os, py_compile, shutil, tempfile, threading
py_compile.compile('module.py')
shutil.copytree('dir', 'copy'); shutil.rmtree('dir')
with tempfile.NamedTemporaryFile('w', dir='.', delete=False) as file: file.write('new')
os.replace(file.name, 'a')
def work(n):
    for k in range(20):
        with open('b' if k % 2 else f'empty/{n}-{k}', 'a') as file: file.write(str(n))
for n in range(4): threading.Thread(target=work, args=[n]).start()"`,
  },
  {
    name: 'SQLite in WAL mode',
    isPresent: has('sqlite3'),
    setUp: "sqlite3 app.db 'pragma journal_mode = wal; create table users (id); insert into users values (1)'",
    command: `sqlite3 app.db 'insert into users values (2); vacuum'
      sqlite3 app.db '.dbconfig no_ckpt_on_close on' 'create table later (id)'; test -s app.db-wal`,
  },
  {
    name: 'a C compiler, and the static program that it makes',
    isPresent: HAS_COMPILER,
    setUp: `cat > calls.c << 'END'\n${CALLS_SOURCE}END
      echo c > c; echo long > d; mkdir -p left/in right; echo l > left/in/l; echo l > left/both; echo r > right/both`,
    command: `cc -c calls.c; cc -static -o calls calls.o
      ./calls folder dir; ./calls tmpfile named; ./calls map c; ./calls truncate d
      ./calls exchange left right; echo more >> right/both; ./calls exchange .env empty`,
  },
  {
    name: 'a daemon that has left its session and its environment',
    isPresent: has('setsid'),
    command: `setsid -f env -i /bin/sh -c 'cd dir; echo daemon > one; rm -r inner; echo daemon > new' | cat`,
  },
  {
    name: 'a sandbox that has the worktree at another path',
    isPresent: works('unshare -rm mount -t tmpfs tmpfs /tmp'),
    // `mount` is set-uid, and a command that named it would be compared.
    command: `unshare -rm sh -ec 'm=mount; $m --bind . /mnt; $m -t tmpfs tmpfs empty; echo private > empty/file
      $m --bind b a; echo bound >> a
      cd /; echo new > /mnt/new; mv /mnt/dir /mnt/moved; cd /mnt/moved; rm inner/two; echo more >> ../.env'`,
  },
]
