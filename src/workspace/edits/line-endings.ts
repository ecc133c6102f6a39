const BOM = '\uFEFF'

export function splitBom(text: string): [bom: string, body: string] {
  return text.startsWith(BOM) ? [BOM, text.slice(1)] : ['', text]
}

export function toLf(text: string): string {
  return text.replaceAll('\r\n', '\n')
}
