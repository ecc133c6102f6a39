// A model in the GGUF format that is small enough to make on the spot. Its tokens are single bytes, its one layer does
// nothing, and its output favours the lower-case letters equally. So it writes random letters and never ends a reply.

const TYPE = { uint32: 4, int32: 5, float32: 6, bool: 7, string: 8, array: 9 }
const TOKEN_KIND = { unknown: 2, control: 3, byte: 6 }
const [WIDTH, ALIGNMENT] = [32, 32]

const SPECIAL = ['<unk>', '<s>', '</s>']
const BYTES = Array.from({ length: 256 }, (_, byte) => `<0x${Buffer.of(byte).toString('hex').toUpperCase()}>`)
const TOKENS = [...SPECIAL, ...BYTES]

export const END_TOKEN = SPECIAL.indexOf('</s>')
export const tokenOf = (character: string): number => SPECIAL.length + character.charCodeAt(0)

function encode(type: keyof typeof TYPE | 'uint64', value): Buffer {
  if (type === 'string') return Buffer.concat([encode('uint64', Buffer.byteLength(value)), Buffer.from(value)])
  if (type === 'bool') return Buffer.of(Number(value))
  const buffer = Buffer.alloc(type === 'uint64' ? 8 : 4)
  if (type === 'float32') buffer.writeFloatLE(value)
  else buffer.writeUInt32LE(value)
  return buffer
}

function setting(key: string, type: keyof typeof TYPE, value): Buffer {
  const typed = Array.isArray(value)
    ? [encode('uint32', TYPE.array), encode('uint32', TYPE[type]), encode('uint64', value.length)]
    : [encode('uint32', TYPE[type])]
  return Buffer.concat([encode('string', key), ...typed, ...[value].flat().map((item) => encode(type, item))])
}

export function tinyModel(): Buffer {
  const kindOf = (token) => (token === '<unk>' ? 'unknown' : SPECIAL.includes(token) ? 'control' : 'byte')
  const settings = [
    setting('general.architecture', 'string', 'llama'),
    setting('llama.context_length', 'uint32', 65_536),
    setting('llama.embedding_length', 'uint32', WIDTH),
    setting('llama.feed_forward_length', 'uint32', WIDTH),
    setting('llama.block_count', 'uint32', 1),
    setting('llama.attention.head_count', 'uint32', 1),
    setting('llama.attention.layer_norm_rms_epsilon', 'float32', 1e-5),
    setting('tokenizer.ggml.model', 'string', 'llama'),
    // A grammar must accept the template's own tokens, and would stumble on a space that was put before them.
    setting('tokenizer.ggml.add_space_prefix', 'bool', false),
    setting('tokenizer.ggml.tokens', 'string', TOKENS),
    setting('tokenizer.ggml.scores', 'float32', Array(TOKENS.length).fill(0)),
    setting(
      'tokenizer.ggml.token_type',
      'int32',
      TOKENS.map((token) => TOKEN_KIND[kindOf(token)]),
    ),
  ]

  // Each tensor is given as the one value of each of its rows.
  const tensors: Record<string, number[]> = {
    token_embd: TOKENS.map(() => 1),
    output: TOKENS.map((_, token) => (token >= tokenOf('a') && token <= tokenOf('z') ? 1 : 0)),
    output_norm: [1],
  }
  for (const name of ['attn_norm', 'ffn_norm']) tensors[`blk.0.${name}`] = [1]
  for (const name of ['attn_q', 'attn_k', 'attn_v', 'attn_output', 'ffn_gate', 'ffn_up', 'ffn_down'])
    tensors[`blk.0.${name}`] = Array(WIDTH).fill(0)

  const weights: number[] = []
  const descriptions = Object.entries(tensors).flatMap(([name, rows]) => {
    const shape = rows.length > 1 ? [WIDTH, rows.length] : [WIDTH]
    const offset = encode('uint64', weights.length * 4)
    weights.push(...rows.flatMap((value) => Array(WIDTH).fill(value)))
    const isFloat32 = encode('uint32', 0)
    const sizes = shape.map((size) => encode('uint64', size))
    return [encode('string', `${name}.weight`), encode('uint32', shape.length), ...sizes, isFloat32, offset]
  })
  const counts = [Object.keys(tensors).length, settings.length].map((count) => encode('uint64', count))
  const header = Buffer.concat([Buffer.from('GGUF'), encode('uint32', 3), ...counts, ...settings, ...descriptions])
  const padded = Buffer.concat([header], Math.ceil(header.length / ALIGNMENT) * ALIGNMENT)
  return Buffer.concat([padded, Buffer.from(Float32Array.from(weights).buffer)])
}
