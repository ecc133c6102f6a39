import type { Command } from '../workspace.ts'

const PROVIDERS = [
  'ANTHROPIC|OPENAI|GOOGLE|GEMINI|AZURE|AI_GATEWAY|OPENROUTER|MISTRAL|GROQ|XAI|DEEPSEEK',
  'COHERE|TOGETHER|FIREWORKS|CEREBRAS|PERPLEXITY|OLLAMA|VLLM|BELAY',
].join('|')
const SECRET = new RegExp(
  `^((${PROVIDERS})_(\\w+_)?(API_KEY|ADMIN_KEY|O?AUTH_TOKEN)|AWS_BEARER_TOKEN_BEDROCK|BELAY_(TOKEN|DATABASE_URL))$`,
  'i',
)

/** Nobody is there to page through output, type a password or close an editor. */
const UNATTENDED = { PAGER: 'cat', GIT_PAGER: 'cat', GIT_EDITOR: 'true', GIT_TERMINAL_PROMPT: '0' }

/** The environment of the Belay process, without the API keys and tokens that Belay itself uses. */
export function commandEnvironment(changes: Command['env']): NodeJS.ProcessEnv {
  const inherited = Object.entries(process.env).filter(([name]) => !SECRET.test(name))
  const changed = Object.entries(changes).map(([name, value]) => [name, value ?? undefined])
  return { ...Object.fromEntries(inherited), ...UNATTENDED, ...Object.fromEntries(changed) }
}
