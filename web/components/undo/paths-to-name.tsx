import { Undo2 } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { groupByFolder } from '../../belay.ts'
import { groupName } from '../../state/names.ts'
import { Button } from '../controls/button.tsx'
import { ShowMore } from '../controls/show-more.tsx'

const PAGE_PATHS = 10

/** A button for each path that an undo takes back only if it is named. */
export function PathsToName({ paths, onName }: { paths: string[]; onName(path: string): void }): ReactNode {
  const [limit, setLimit] = useState(PAGE_PATHS)
  const groups = groupByFolder(paths, { pathOf: (path) => path })
  if (groups.length === 0) return null
  return (
    <div className="paths-to-name">
      <p>Name a file to take it back by itself:</p>
      {groups.slice(0, limit).map(({ item, items, folder }) => {
        const name = groupName({ folder, items }, item)
        return (
          <Button key={item} icon={Undo2} aria-label={`Undo ${name}`} onClick={() => onName(folder ?? item)}>
            <code className="clip">{name}</code>
          </Button>
        )
      })}
      <ShowMore left={groups.length - limit} noun="path" onClick={() => setLimit(limit + PAGE_PATHS)} />
    </div>
  )
}
