import { Check, Copy, type LucideIcon } from 'lucide-react'
import { type ComponentProps, type ReactNode, useState } from 'react'

interface ButtonProps extends ComponentProps<'button'> {
  look?: 'plain' | 'primary' | 'quiet' | 'danger' | 'stop'
  icon?: LucideIcon
}

export function Button({ look = 'plain', icon: Icon, children, className = '', ...rest }: ButtonProps): ReactNode {
  return (
    <button type="button" className={`button ${look} ${className}`} {...rest}>
      {Icon && <Icon aria-hidden />}
      {children}
    </button>
  )
}

export function IconButton({ label, className = '', ...rest }: ButtonProps & { label: string }): ReactNode {
  return <Button look="quiet" className={`icon-only ${className}`} aria-label={label} title={label} {...rest} />
}

export function CopyButton({ label, text }: { label: string; text(): string }): ReactNode {
  const [copied, setCopied] = useState(false)
  async function copy(): Promise<void> {
    await navigator.clipboard.writeText(text())
    setCopied(true)
    setTimeout(() => setCopied(false), 1_500)
  }
  // Plain HTTP has a clipboard on loopback alone.
  return isSecureContext && <IconButton label={copied ? 'Copied' : label} icon={copied ? Check : Copy} onClick={copy} />
}
