/** Adds `item` to the set under `key`. Returns a function that removes it, and the set too once that is empty. */
export function addTo<Key, Item>(groups: Map<Key, Set<Item>>, key: Key, item: Item): () => void {
  const group = groups.get(key) ?? new Set()
  groups.set(key, group.add(item))
  return () => {
    if (group.delete(item) && group.size === 0) groups.delete(key)
  }
}
