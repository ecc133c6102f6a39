import { Check, Copy, X } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { IconButton } from './button.tsx'

const RESULT_SHOWN_MS = 1_500
const COPIED = { label: 'Copied', icon: Check }
const REFUSED = { label: 'The browser did not allow copying', icon: X }

export function CopyButton({ label, text }: { label: string; text(): string }): ReactNode {
  const [result, setResult] = useState<typeof COPIED>()
  async function copy(): Promise<void> {
    setResult(
      await navigator.clipboard.writeText(text()).then(
        () => COPIED,
        () => REFUSED,
      ),
    )
    setTimeout(() => setResult(undefined), RESULT_SHOWN_MS)
  }
  // Over plain HTTP, only a page on localhost has a clipboard.
  return isSecureContext && <IconButton {...(result ?? { label, icon: Copy })} onClick={copy} />
}
