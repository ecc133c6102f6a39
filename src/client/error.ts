import { BelayError, messageOf } from '../messages/index.ts'

/** The server refused a request, or with `status` 0 and the code `unreachable`, did not answer. */
export class ApiError extends BelayError {
  override name = 'ApiError'
  readonly status: number
  /** For `revert-conflict`, the files that are in the way. */
  readonly files: string[] | undefined
  /** The sentence of the message that names the background commands which a refused undo has ended. */
  readonly endedNote: string | undefined

  constructor(
    status: number,
    code: string,
    message: string,
    options: ErrorOptions & { files?: string[]; endedNote?: string } = {},
  ) {
    super(code, message, options)
    this.status = status
    this.files = options.files
    this.endedNote = options.endedNote
  }
}

export async function refusal(response: Response): Promise<ApiError> {
  // A proxy on the way may answer with anything.
  const problem = (await response.json().catch(() => null)) as {
    code?: string
    detail?: string
    files?: string[]
    endedNote?: string
  } | null
  const message = problem?.detail ?? `The server answered ${response.status} ${response.statusText}`.trim()
  return new ApiError(response.status, problem?.code ?? 'http-error', message, {
    files: problem?.files,
    endedNote: problem?.endedNote,
  })
}

/** `fetch` fails in the same way for a token that cannot go in a header as for a server that is down. */
export function checkToken(token: string): void {
  try {
    new Headers({ Authorization: `Bearer ${token}` })
  } catch {
    throw new ApiError(401, 'unauthorized', 'The token has a character that no token has. Copy it again.')
  }
}

export function unreachable(cause: unknown): ApiError {
  return new ApiError(0, 'unreachable', `The server did not answer (${messageOf(cause)}). Is it running?`, { cause })
}
