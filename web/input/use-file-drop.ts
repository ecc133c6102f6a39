import { useEffect, useEffectEvent, useState } from 'react'

/** Takes files that are dropped anywhere on the page, which the browser would otherwise open. True while some are over it. */
export function useFileDrop(onDrop: (files: File[]) => void): boolean {
  const [isDragging, setDragging] = useState(false)
  const onDrag = useEffectEvent((event: DragEvent) => {
    if (!event.dataTransfer?.types.includes('Files')) return
    event.preventDefault()
    setDragging(event.type === 'dragover')
    if (event.type === 'drop') onDrop([...event.dataTransfer.files])
  })
  useEffect(() => {
    const listening = new AbortController()
    for (const type of ['dragover', 'dragleave', 'drop'] as const)
      addEventListener(type, (event) => onDrag(event), { signal: listening.signal })
    return () => listening.abort()
  }, [])
  return isDragging
}
