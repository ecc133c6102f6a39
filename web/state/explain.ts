import { messageOf } from '../belay.ts'

const RESTARTING = 'The server is shutting down or restarting. Try again in a moment.'

/** The server words these for a program: it names ids, options and headers, none of which the page shows. */
const EXPLANATIONS = new Map(
  Object.entries({
    unreachable: 'The server did not answer. Is it running?',
    unauthorized: 'The server no longer accepts your token. Reload the page to sign in again.',
    'forbidden-host': 'The server does not answer at this address. Open the link that it printed.',
    'forbidden-origin': 'The server takes no requests from this address. Open the link that it printed.',
    'forbidden-command': 'This server does not let the page start commands.',
    'route-not-found': 'The server does not know this request. Reload the page, as it may have been updated.',
    'session-not-found': 'This session is not on the server. It may have been deleted.',
    'message-not-found': 'That message is no longer in the conversation. It may have been undone in another tab.',
    'part-not-found': 'That step is no longer in the conversation. It may have been undone in another tab.',
    'request-not-found': 'That question is no longer open. It was answered elsewhere, or the turn has ended.',
    'trash-not-found': 'That file is no longer in the trash.',
    'unknown-command': 'That command is no longer known. The server may have restarted.',
    busy: 'The session is still working. Stop it, or wait until it has finished.',
    'queue-full': 'Too many prompts are waiting. Send this one when the turn has ended.',
    'body-too-large': 'That is more than the server takes at once. Send less text, or smaller files.',
    'revert-pending': 'An undo is pending. Send a prompt or press Redo first.',
    'preview-stale': 'Something changed in the meantime, so no file was touched. Look again, and try once more.',
    'context-required': 'Another app began this turn, and only that app can go on with it. Nothing was changed.',
    'not-bound': 'This session has no folder, so it has no files or commands to work on.',
    unsupported: 'This server cannot do that with the files of this session.',
    'runtime-closed': RESTARTING,
    'store-closed': RESTARTING,
    'snapshot-closed': RESTARTING,
    'not-resumed': 'The server shut down before the call began. Its question is still open: answer it again.',
  }),
)

/** Other messages name a cause that only the server knows, so they stay, in the page's words. */
const REWORDINGS: [RegExp, string][] = [
  [/Skip or overwrite those files\./, 'Choose “Leave as is” or “Overwrite” for those files.'],
  [/ Or leave them as they are, with effects set to false\./, ''],
  [/ "?\b[a-z]{3,4}_[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}\b"?/g, ''],
  [/(?<=\b(?:[Tt]he|its|no) )worktree(?=[ ,.])/g, 'folder'],
]

/**
 * Words an error for a person on the page. It takes whatever was thrown, or the `error` of a stored message.
 * `known` replaces the page's usual words for it.
 */
export function explain(error: unknown, known = EXPLANATIONS.get(Object(error).code)): string {
  // A refused undo may have ended background commands, and no wording may drop that.
  if (known) return [known, Object(error).endedNote].filter(Boolean).join(' ')
  return REWORDINGS.reduce((text, [words, plain]) => text.replace(words, plain), messageOf(error))
}
