import type { Change } from './form.ts'
import { type Refusal, saysTheSame } from './refusal.ts'
import { type Case, isGuessedLoss, lastResort, type Offer, offersFor, type Unit } from './remedies.ts'

/** A request to send. A probe is hung up on as soon as it is accepted, because a smaller change may do. */
export interface Trial {
  changes: Change[]
  probe: boolean
}

/** It is given each trial's refusal, or nothing for a probe that was accepted. Any other outcome ends the search. */
type Search<Result> = Generator<Trial, Result, Refusal | undefined>

/** How many requests may go to finding a form that is accepted, and how many to taking back what it does not need. */
const MAX_GUESSES = 12
const MAX_CHECKS = 15

/** Looks for the least change that gets a request accepted. It returns if there is none. */
export function* search(refused: Case): Search<void> {
  const tried = new Set<string>()
  const offers = yield* findAccepted(refused, tried)
  if (!offers) return
  const changes = (yield* narrow(offers, tried, refused.refusal)).flat()
  // Nothing is lost on a guess unless the request is still refused as it was. If it is not, the search ends here.
  if (changes.some((change) => isGuessedLoss(change, refused.refusal))) yield { changes: [], probe: false }
  yield { changes, probe: false }
}

/** A trial is the real request only if nothing remains to be found out once it is accepted. */
function trialOf(units: Unit[], refusal: Refusal): Trial {
  const changes = units.flat()
  return { changes, probe: units.length > 1 || changes.some((change) => isGuessedLoss(change, refusal)) }
}

/** A change that leaves the error as it was is dropped. One that brings another error may have mended the first. */
function* findAccepted(first: Case, tried: Set<string>): Search<Offer[] | undefined> {
  let refused = first
  let kept: Offer[] = []
  let queue = offersFor(refused)
  while (queue.length > 0 && tried.size < MAX_GUESSES) {
    const offers = [queue.shift() ?? [], ...kept]
    const units = offers.flat()
    if (tried.has(nameOf(units))) continue
    tried.add(nameOf(units))
    const refusal = yield trialOf(units, first.refusal)
    if (!refusal) return offers
    if (saysTheSame(refusal, refused.refusal)) continue
    kept = offers
    refused = { ...first, refusal, changed: true, form: new Set([...first.form, ...units.flat()]) }
    queue = offersFor(refused)
  }

  const offers = [...lastResort(refused), ...kept]
  const units = offers.flat()
  if (units.length === 0 || tried.has(nameOf(units))) return undefined
  return (yield trialOf(units, first.refusal)) ? undefined : offers
}

/** Takes back each remedy in turn, then halves of what it changed, and so on down. */
function* narrow(offers: Offer[], tried: Set<string>, refusal: Refusal): Search<Unit[]> {
  let needed = offers.flat()
  let checks = 0
  const queue = [...offers]
  for (const some of queue) {
    const rest = needed.filter((unit) => !some.includes(unit))
    if (rest.length > 0 && rest.length < needed.length && !tried.has(nameOf(rest))) {
      if (++checks > MAX_CHECKS) break
      tried.add(nameOf(rest))
      if (!(yield trialOf(rest, refusal))) {
        needed = rest
        continue
      }
    }
    const middle = Math.ceil(some.length / 2)
    if (some.length > 1) queue.push(some.slice(0, middle), some.slice(middle))
  }
  return needed
}

function nameOf(units: Unit[]): string {
  return units.flat().sort().join()
}
