// What a person can leave out of a rewind, or add to it.
import { folderLabel, groupByFolder, isInFolder, type RevertPreview } from '../../../messages/index.ts'
import type { UndoFlags } from '../../history/flags.ts'
import { fileName } from '../../render/words.ts'
import type { Choice } from '../../terminal/picker.ts'

const SWITCHES = { git: "git's state", effects: 'what calls did beyond files', outside: 'changes outside the folder' }

type Switch = keyof typeof SWITCHES

/** One of the switches, one file, or all the files of a crowded folder. */
export type Tick = Switch | { files: string[] }

export class Ticks {
  readonly choices: Choice<Tick>[]
  readonly #isOn: Record<Switch, boolean> = { git: true, effects: true, outside: false }
  readonly #unticked = new Set<string>()
  readonly #folders: { path: string; files: string[] }[]

  /** `report` is that of the whole undo, with nothing left out. */
  constructor(report: RevertPreview) {
    // A file that only gets the agent's changes again is not one of this undo's, and cannot be kept from it.
    const reapplied = new Set(report.reapplied)
    const conflicts = new Set(report.conflicts)
    const files = [...new Set([...conflicts, ...report.merged, ...report.restored])].filter(
      (path) => !reapplied.has(path),
    )
    this.#folders = groupByFolder(files, { pathOf: (path) => path }).flatMap(({ folder, items }) =>
      folder ? { path: folder, files: items } : [],
    )
    const applies: Record<Switch, boolean> = {
      git: report.git.some(({ outcome }) => outcome !== 'stays'),
      effects: report.effects.some(({ kind }) => kind === 'undo'),
      outside: report.outside.length > 0,
    }
    this.choices = [
      ...(Object.keys(SWITCHES) as Switch[]).flatMap((name) =>
        applies[name] ? { value: name, label: SWITCHES[name] } : [],
      ),
      ...this.#folders.map(({ path, files }) => ({
        value: { files },
        label: fileName(folderLabel(path, files.length)),
      })),
      ...files.map((path) => ({
        value: { files: [path] },
        label: fileName(path),
        detail: conflicts.has(path) ? 'conflict' : undefined,
      })),
    ]
  }

  /** The flags of the undo that is ticked. */
  get flags(): UndoFlags {
    const whole = this.#folders.filter((folder) => !this.has(folder)).map(({ path }) => path)
    const single = [...this.#unticked].filter((path) => !whole.some((folder) => isInFolder(folder, path)))
    const { git, effects, outside } = this.#isOn
    return { git, effects, keep: [...whole, ...single], ...(outside && { outside }) }
  }

  has(tick: Tick): boolean {
    return typeof tick === 'string' ? this.#isOn[tick] : tick.files.some((path) => !this.#unticked.has(path))
  }

  toggle(tick: Tick): void {
    const wasTicked = this.has(tick)
    if (typeof tick === 'string') this.#isOn[tick] = !wasTicked
    else for (const path of tick.files) this.#unticked[wasTicked ? 'add' : 'delete'](path)
  }
}
