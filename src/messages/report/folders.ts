// An install changes tens of thousands of files. Every list for a reader shows such a folder as one row.

/** A folder is folded if it would take more rows than this. */
const MAX_ROWS = 50

/** One row of a list: a single item, or all the like items in a folder. */
export interface Grouped<Item> {
  /** The first of `items`. */
  item: Item
  items: Item[]
  folder?: string
}

export interface Grouping<Item> {
  /** An item without a path is never folded. */
  pathOf(item: Item): string | undefined
  /** Only items of one kind share a row. */
  kindOf?(item: Item): string
  /** The folders that the reader has unfolded. */
  opened?: readonly string[]
}

interface Folder {
  path: string
  parent: Folder | undefined
  rows: number
  isFolded: boolean
}

/** Inner folders fold first, so that one crowded folder does not hide the few files beside it. The order is kept. */
export function groupByFolder<Item>(items: readonly Item[], grouping: Grouping<Item>): Grouped<Item>[] {
  const { pathOf, kindOf, opened = [] } = grouping
  // A folder comes after its parent.
  const folders = new Map<string, Folder>()
  const folderAround = (path: string, kind: string): Folder | undefined => {
    const end = path.lastIndexOf('/')
    if (end <= 0) return undefined
    const above = path.slice(0, end)
    const key = `${kind}\0${above}`
    const folder = folders.get(key) ?? { path: above, parent: folderAround(above, kind), rows: 0, isFolded: false }
    folders.set(key, folder)
    return folder
  }
  const homes = items.map((item) => folderAround(pathOf(item) ?? '', kindOf?.(item) ?? ''))
  for (const home of homes) if (home) home.rows++
  for (const folder of [...folders.values()].reverse()) {
    folder.isFolded = folder.rows > MAX_ROWS && !opened.some((open) => isInFolder(folder.path, open))
    if (folder.parent) folder.parent.rows += folder.isFolded ? 1 : folder.rows
  }

  const groups = new Map<Folder, Grouped<Item>>()
  return items.flatMap((item, at): Grouped<Item>[] => {
    let outermost: Folder | undefined
    for (let folder = homes[at]; folder; folder = folder.parent) if (folder.isFolded) outermost = folder
    if (!outermost) return [{ item, items: [item] }]
    if (groups.get(outermost)?.items.push(item)) return []
    const group = { item, items: [item], folder: outermost.path }
    groups.set(outermost, group)
    return [group]
  })
}

/** Whether `path` is `folder`, or is under it. */
export function isInFolder(folder: string, path: string): boolean {
  return path === folder || path.startsWith(`${folder}/`)
}

/** As in "node_modules/ (10021 files)". */
export function folderLabel(folder: string, count: number): string {
  return `${folder}/ (${count} files)`
}

/** The paths, with a label in the place of each crowded folder's. */
export function foldedNames(paths: readonly string[]): string[] {
  return groupByFolder(paths, { pathOf: (path) => path }).map(({ item, items, folder }) =>
    folder ? folderLabel(folder, items.length) : item,
  )
}
