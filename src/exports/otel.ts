export { type OtelOptions, otelTracer } from '../integrations/otel/index.ts'
