/** The ways in which services say that a request does not fit the model. None has a status or a code in common. */
const OVERFLOW = [
  // "maximum context length is 8192", "exceeds the available context size", "context_length_exceeded"
  /(exceed|greater than|longer than|larger than|\bmax(imum)?\b).{0,60}context[ _](length|window|size|limit)/i,
  /context[ _](length|window|size|limit).{0,40}(exceed|overflow|too (small|long|large)|is (only|full)|of only|reached)/i,
  // "prompt is too long", "Prompt too long", "Input tokens exceed the configured limit"
  /\b(prompt|input|conversation)[ _](is[ _])?too[ _](long|large)/i,
  /\b(prompt|input) (tokens?( count)?|length).{0,40}exceed/i,
  /\bmax(imum)?( allowed)? (model|prompt|input|sequence) length|prompt exceeds max length/i,
  /exceeded model token limit|tokens in request more than max tokens|range of input length/i,
  /reduce the length of the (messages|prompt)|too many (input |total text )(tokens|bytes)|too many tokens: /i,
  /`inputs` tokens \+ `max_new_tokens` must be|exceeds the maximum number of tokens|tokens_limit_reached/i,
  /messages\W+array too long/i,
]

/** Whether an error's text says that the conversation is too long for the model. */
export function saysOverflow(text: string): boolean {
  return OVERFLOW.some((wording) => wording.test(text))
}
