import type { ReactNode } from 'react'
import { count, isGitPath, type RevertOptions, type RevertPreview } from '../../belay.ts'
import { Checkbox } from '../controls/choice.tsx'

/** Each is absent until the person has chosen, so that what an earlier undo was told to keep stays kept. */
export type Extras = Pick<RevertOptions, 'git' | 'outside' | 'effects'>

interface UndoExtrasProps {
  preview: RevertPreview
  choosesFiles: boolean
  value: Extras
  onChange(value: Extras): void
}

/** The choices about git's state, files outside the project and compensations, each where the preview has any. */
export function UndoExtras({ preview, choosesFiles, value, onChange }: UndoExtrasProps): ReactNode {
  const { git, outside, effects } = value
  const isGitKept = preview.stays.some(({ path = '', reason }) => reason === 'kept' && isGitPath(path))
  const changesGit = preview.git.length > 0 || preview.conflicts.some(isGitPath)
  const asksGit = choosesFiles && (git !== undefined || isGitKept || changesGit)
  const asksOutside = choosesFiles && preview.outside.length > 0
  const asksEffects = effects !== undefined || preview.effects.some(({ kind }) => kind !== 'background-command')
  if (!asksGit && !asksOutside && !asksEffects) return null
  return (
    <div className="checkboxes">
      {asksGit && (
        <Checkbox
          label="Take back git's state"
          checked={git ?? !isGitKept}
          onChange={(git) => onChange({ ...value, git })}
        />
      )}
      {asksOutside && (
        <Checkbox
          label={`Take back ${count(preview.outside.length, 'file')} outside the project`}
          checked={outside ?? false}
          onChange={(outside) => onChange({ ...value, outside })}
        />
      )}
      {asksEffects && (
        <Checkbox
          label={`${preview.direction === 'undo' ? 'Take back' : 'Do again'} what calls did beyond files`}
          checked={effects ?? true}
          onChange={(effects) => onChange({ ...value, effects })}
        />
      )}
    </div>
  )
}
