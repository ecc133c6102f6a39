import type { Programs } from './exec/programs.ts'
import type { PromptAdmission } from './prompts/admission.ts'
import type { Services } from './services.ts'
import type { Turns } from './turns.ts'

/** The services, and what the runtime has built on them. */
export interface SessionParts extends Services {
  turns: Turns
  programs: Programs
  prompts: PromptAdmission
}
