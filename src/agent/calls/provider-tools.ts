import type { Tool } from '../../executor/index.ts'
import { BelayError } from '../../messages/index.ts'
import type { PermissionRule } from '../../permissions/index.ts'

/** A provider runs its own tool in mid-reply, so a rule that names one would promise a check that is never made. */
export function assertNoRuleForProviderTools(
  tools: ReadonlyMap<string, Tool>,
  rules: readonly PermissionRule[] = [],
): void {
  for (const { name, provider, onClient } of tools.values()) {
    if (!provider || !onClient || !rules.some(({ action, tool }) => action !== 'allow' && tool === name)) continue
    const message = `The provider runs "${name}" itself, so no permission rule can hold it back. Leave out the rule or the tool.`
    throw new BelayError('invalid-option', message)
  }
}
