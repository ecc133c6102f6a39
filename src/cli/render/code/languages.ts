// Finds highlight.js's grammar for a name. A grammar lists its own aliases, but reading them would mean loading all 190.
import { basename } from 'node:path'

/** The extensions and other names of each grammar. Any other grammar is found by its own name. */
const OTHER_NAMES: Record<string, string> = {
  bash: 'sh zsh ksh shellscript bashrc zshrc',
  c: 'h',
  clojure: 'clj cljs edn',
  cpp: 'c++ cc cxx hh hpp cu',
  csharp: 'cs c#',
  diff: 'patch',
  dockerfile: 'docker containerfile',
  dos: 'bat cmd',
  elixir: 'ex exs',
  erlang: 'erl',
  fsharp: 'fs',
  go: 'golang',
  graphql: 'gql',
  haskell: 'hs',
  ini: 'toml cfg env',
  javascript: 'js jsx mjs cjs',
  json: 'jsonc json5 jsonl',
  julia: 'jl',
  kotlin: 'kt kts',
  latex: 'tex',
  makefile: 'make mk',
  markdown: 'md mdx',
  objectivec: 'objc m mm',
  ocaml: 'ml',
  perl: 'pl pm',
  powershell: 'ps1 pwsh',
  protobuf: 'proto',
  python: 'py pyi python3',
  ruby: 'rb gemfile rakefile',
  rust: 'rs',
  shell: 'console',
  typescript: 'ts tsx mts cts',
  xml: 'html htm svg vue svelte',
  yaml: 'yml',
}

const GRAMMARS = new Map(
  Object.entries(OTHER_NAMES).flatMap(([grammar, names]) => names.split(' ').map((name) => [name, grammar])),
)

/** The grammars to which another hands parts of its code. */
export const EMBEDDED: Record<string, string[] | undefined> = {
  dockerfile: ['bash'],
  javascript: ['xml'],
  shell: ['bash'],
  typescript: ['xml'],
  xml: ['css', 'javascript'],
}

/** The name that a grammar would have, given the word after a code fence. There may be no such grammar. */
export function grammarName(language: string): string | undefined {
  const name = language.toLowerCase()
  return GRAMMARS.get(name) ?? (/^[a-z\d-]{1,30}$/.test(name) ? name : undefined)
}

/** A file's extension, or its whole name if that has none, as `Makefile` has not. */
export function languageOfFile(path: string): string {
  return basename(path).split('.').at(-1) ?? ''
}
