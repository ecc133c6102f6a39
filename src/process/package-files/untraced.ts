// What a bundler gets in place of `traced.ts`.

export {}
