export { type AcpHost, serveAcp } from './serve.ts'
