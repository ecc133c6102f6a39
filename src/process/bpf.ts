// Seccomp programs in classic BPF. The sandbox and the write log each have one.

import { constants } from 'node:os'

/** A jump skips `yes` or `no` instructions. */
export type Instruction = [operation: number, yes: number, no: number, value: number]

const [LOAD, AND, EQUALS, AT_LEAST, HAS_BITS, RETURN] = [0x20, 0x54, 0x15, 0x35, 0x45, 0x06]
/** Offsets in `struct seccomp_data`. */
const [NUMBER, ARCHITECTURE, ARGUMENTS] = [0, 4, 16]
const FAIL_WITH = 0x50000

export const ALLOW: Instruction = [RETURN, 0, 0, 0x7fff0000]
export const NOTIFY: Instruction = [RETURN, 0, 0, 0x7fc00000]
export const REFUSE: Instruction = [RETURN, 0, 0, FAIL_WITH | constants.errno.EPERM]
export const NOT_IMPLEMENTED: Instruction = [RETURN, 0, 0, FAIL_WITH | constants.errno.ENOSYS]

/** The kernel's `AUDIT_ARCH` values. */
export const ARCHITECTURES = { x64: 0xc000003e, arm64: 0xc00000b7 } as const
/** On x86-64, calls from this number up belong to the x32 ABI. */
export const FIRST_X32_CALL = 0x40000000
export const IO_URING_SETUP = 425

/** Begins a program by loading the call's number. Another ABI numbers its calls differently, so all of those get `foreign`. */
export function loadNumber(architecture: number, foreign: Instruction): Instruction[] {
  return [
    [LOAD, 0, 0, ARCHITECTURE],
    [EQUALS, 1, 0, architecture],
    foreign,
    [LOAD, 0, 0, NUMBER],
    [AT_LEAST, 0, 1, FIRST_X32_CALL],
    foreign,
  ]
}

/** Loads the low 32 bits of an argument. */
export function loadArgument(index: number): Instruction {
  return [LOAD, 0, 0, ARGUMENTS + 8 * index]
}

/** Keeps only these bits of what is loaded. */
export function mask(bits: number): Instruction {
  return [AND, 0, 0, bits]
}

/** Runs `body` if what is loaded equals `value`. */
export function when(value: number, ...body: Instruction[]): Instruction[] {
  return [[EQUALS, 0, body.length, value], ...body]
}

/** Runs `body` if what is loaded has any of these bits. */
export function whenAnyBit(bits: number, ...body: Instruction[]): Instruction[] {
  return [[HAS_BITS, 0, body.length, bits], ...body]
}

export function encode(program: readonly Instruction[]): Uint32Array {
  return new Uint32Array(
    program.flatMap(([operation, yes, no, value]) => [operation | (yes << 16) | (no << 24), value]),
  )
}
