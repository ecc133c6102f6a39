import { ImageOff } from 'lucide-react'
import { type ComponentProps, memo, type ReactNode, useRef } from 'react'
import ReactMarkdown, { type Components, type ExtraProps } from 'react-markdown'
import rehypeHighlight from 'rehype-highlight'
import remarkGfm from 'remark-gfm'
import { markdownBlocks, type OpenCode, openCode } from '../../state/blocks.ts'
import { CopyButton } from '../controls/copy-button.tsx'
import { Fallback } from '../controls/fallback.tsx'
import { Scroller } from '../controls/scroller.tsx'

// Making the plugin registers every grammar, so that is done once and not for each block.
const highlight = rehypeHighlight()

/** What is still growing is highlighted anew in each frame, so it must be short. */
const HIGHLIGHT_CHARACTERS = { growing: 4_000, whole: 100_000 }

const COMPONENTS: Components = {
  pre: CodeBlock,
  table: ({ children }) => (
    <Scroller className="wide-content" label="Table">
      <table>{children}</table>
    </Scroller>
  ),
  // A footnote's way back would be a dead arrow, as links within the page are not followed.
  a: ({ href, children, ...rest }) => !('data-footnote-backref' in rest) && <Link href={href}>{children}</Link>,
  // Loading an image would send its address, and whatever the model put in that, to a stranger.
  img: ({ src, alt }) => (
    <Link href={src}>
      <ImageOff aria-hidden /> {alt || src}
    </Link>
  ),
}

const BARE_CODE: Components = { pre: ({ children }) => children }

/** A model's text. HTML in it is shown as text. */
export function Markdown({ text, streaming }: { text: string; streaming?: boolean }): ReactNode {
  const code = streaming ? openCode(text) : undefined
  const blocks = markdownBlocks(code?.before ?? text)
  const limitAt = (at: number): number =>
    HIGHLIGHT_CHARACTERS[streaming && !code && at === blocks.length - 1 ? 'growing' : 'whole']
  return (
    <div className="markdown">
      <Fallback instead={<p>{text}</p>}>
        {blocks.map((block, at) => (
          // biome-ignore lint/suspicious/noArrayIndexKey: blocks are only ever appended
          <Block key={at} text={block} coloured={block.length <= limitAt(at)} components={COMPONENTS} />
        ))}
        {code && <GrowingCode {...code} />}
      </Fallback>
    </div>
  )
}

const Block = memo(({ text, coloured, components }: { text: string; coloured: boolean; components: Components }) => (
  <ReactMarkdown remarkPlugins={[remarkGfm]} rehypePlugins={coloured ? [() => highlight] : []} components={components}>
    {text}
  </ReactMarkdown>
))

/** Each piece is parsed, highlighted and laid out alone, so a frame redoes only the last few lines. */
function GrowingCode({ opening, language, pieces }: OpenCode): ReactNode {
  return (
    <CodeFigure language={language}>
      {pieces.map((piece, at) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: pieces are only ever appended
        <Piece key={at} opening={opening} text={piece} />
      ))}
    </CodeFigure>
  )
}

const Piece = memo(({ opening, text }: { opening: string; text: string }) => (
  <span className="code-piece">
    {text.length <= HIGHLIGHT_CHARACTERS.growing ? (
      <Block text={`${opening}\n${text}\n`} coloured components={BARE_CODE} />
    ) : (
      <code>{`${text}\n`}</code>
    )}
  </span>
))

/** Only whole addresses: a relative one would point into this server. */
export function Link({ href = '', children }: { href?: string; children: ReactNode }): ReactNode {
  if (!/^(https?|mailto):/i.test(href)) return <span>{children}</span>
  return (
    <a href={href} title={href} target="_blank" rel="noreferrer">
      {children}
    </a>
  )
}

function CodeBlock({ node, children }: ComponentProps<'pre'> & ExtraProps): ReactNode {
  const code = node?.children[0]
  const language = code?.type === 'element' && /language-([^,]+)/.exec(String(code.properties.className))?.[1]
  return <CodeFigure language={language || ''}>{children}</CodeFigure>
}

function CodeFigure({ language, children }: { language: string; children: ReactNode }): ReactNode {
  const pre = useRef<HTMLPreElement>(null)
  return (
    <figure className="code-block">
      <figcaption>
        {language || 'text'}
        <CopyButton label="Copy code" text={() => pre.current?.textContent ?? ''} />
      </figcaption>
      <Scroller className="wide-content" label="Code">
        <pre ref={pre}>{children}</pre>
      </Scroller>
    </figure>
  )
}
