import type { Command } from '../workspace.ts'

const PROVIDERS = [
  'ANTHROPIC|OPENAI|GOOGLE|GEMINI|AZURE|AI_GATEWAY|OPENROUTER|MISTRAL|GROQ|XAI|DEEPSEEK',
  'COHERE|TOGETHER|FIREWORKS|CEREBRAS|PERPLEXITY|OLLAMA|VLLM|BELAY',
].join('|')
const SECRET = new RegExp(
  `^((${PROVIDERS})_(\\w+_)?(API_KEY|ADMIN_KEY|O?AUTH_TOKEN)|AWS_BEARER_TOKEN_BEDROCK|BELAY_(TOKEN|DATABASE_URL))$`,
  'i',
)

/** One program's own choice of editor or pager, such as `KUBE_EDITOR`. Without it, the program takes the general one. */
const OWN_CHOICE =
  /^(GIT_SEQUENCE|SUDO|SVN|KUBE|GH|GLAB|JJ|SYSTEMD|PSQL|AWS|BAT|DELTA|HG|MAN|CVS|npm_config)_?(EDITOR|PAGER)$/i

/**
 * Nobody is there to page through output, type a password or close an editor. Git goes on with the text that it
 * proposed. For other programs the editor fails, so that an edit that never happened does not look like a success.
 */
const UNATTENDED = {
  ...{ PAGER: 'cat', GIT_PAGER: 'cat', GIT_EDITOR: 'true', GIT_TERMINAL_PROMPT: '0' },
  ...{ EDITOR: 'false', VISUAL: undefined },
}

/** The environment of the Belay process, without the API keys and tokens that Belay itself uses. */
export function commandEnvironment(changes: Command['env']): NodeJS.ProcessEnv {
  const inherited = Object.entries(process.env).filter(([name]) => !SECRET.test(name) && !OWN_CHOICE.test(name))
  const changed = Object.entries(changes).map(([name, value]) => [name, value ?? undefined])
  return withoutSequenceEditor({ ...Object.fromEntries(inherited), ...UNATTENDED, ...Object.fromEntries(changed) })
}

/**
 * Git's setting `sequence.editor` outranks `GIT_EDITOR` in `git rebase -i`. It is overridden by another setting, since
 * `GIT_SEQUENCE_EDITOR` would also outrank a command's own `-c sequence.editor=…` or `GIT_EDITOR=…`.
 */
function withoutSequenceEditor(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const count = Number(env.GIT_CONFIG_COUNT ?? 0)
  if (!env.GIT_EDITOR || !Number.isInteger(count)) return env
  return {
    ...env,
    GIT_CONFIG_COUNT: String(count + 1),
    [`GIT_CONFIG_KEY_${count}`]: 'sequence.editor',
    [`GIT_CONFIG_VALUE_${count}`]: `sh -c "$(git var GIT_EDITOR)"' "$@"' sh`,
  }
}
