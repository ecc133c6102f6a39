import { ImageOff } from 'lucide-react'
import { type ComponentProps, memo, type ReactNode, useRef } from 'react'
import ReactMarkdown, { type Components, type ExtraProps } from 'react-markdown'
import rehypeHighlight from 'rehype-highlight'
import remarkGfm from 'remark-gfm'
import { markdownBlocks } from '../state/blocks.ts'
import { CopyButton } from './button.tsx'
import { Fallback } from './fallback.tsx'

// Making the plugin registers every grammar, so that is done once and not for each block.
const highlight = rehypeHighlight()

/** A block that is still growing is highlighted anew in each frame, so a long one waits for its end. */
const HIGHLIGHT_CHARACTERS = { growing: 2_000, whole: 100_000 }

const COMPONENTS: Components = {
  pre: CodeBlock,
  a: ({ href, children }) => <Link href={href}>{children}</Link>,
  // Loading an image would send its address, and whatever the model put in that, to a stranger.
  img: ({ src, alt }) => (
    <Link href={src}>
      <ImageOff aria-hidden /> {alt || src}
    </Link>
  ),
}

/** A model's text. HTML in it is shown as text. */
export function Markdown({ text, streaming }: { text: string; streaming?: boolean }): ReactNode {
  const blocks = markdownBlocks(text)
  const limitAt = (at: number): number =>
    HIGHLIGHT_CHARACTERS[streaming && at === blocks.length - 1 ? 'growing' : 'whole']
  return (
    <div className="markdown">
      <Fallback instead={<p>{text}</p>}>
        {blocks.map((block, at) => (
          // biome-ignore lint/suspicious/noArrayIndexKey: blocks are only ever appended
          <Block key={at} text={block} coloured={block.length <= limitAt(at)} />
        ))}
      </Fallback>
    </div>
  )
}

const Block = memo(({ text, coloured }: { text: string; coloured: boolean }) => (
  <ReactMarkdown remarkPlugins={[remarkGfm]} rehypePlugins={coloured ? [() => highlight] : []} components={COMPONENTS}>
    {text}
  </ReactMarkdown>
))

/** Only whole addresses: a relative one would point into this server. */
function Link({ href = '', children }: { href?: string; children: ReactNode }): ReactNode {
  if (!/^(https?|mailto):/i.test(href)) return <span>{children}</span>
  return (
    <a href={href} title={href} target="_blank" rel="noreferrer">
      {children}
    </a>
  )
}

function CodeBlock({ node, children }: ComponentProps<'pre'> & ExtraProps): ReactNode {
  const pre = useRef<HTMLPreElement>(null)
  const code = node?.children[0]
  const language = code?.type === 'element' && /language-([^,]+)/.exec(String(code.properties.className))?.[1]
  return (
    <figure className="code-block">
      <figcaption>
        {language || 'text'}
        <CopyButton label="Copy code" text={() => pre.current?.textContent ?? ''} />
      </figcaption>
      <pre ref={pre}>{children}</pre>
    </figure>
  )
}
