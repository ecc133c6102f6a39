export default {
  name: 'solve',
  description: 'Says which process started it.',
  parameters: { type: 'object' },
  execute(_, ctx) {
    ctx.update('solving')
    return `started by ${process.ppid}`
  },
}
