// OpenTelemetry spans for a run that is stopped in mid-tool.
import { setTimeout as sleep } from 'node:timers/promises'
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base'
import { Agent, defineTool } from 'belay-agent'
import { otelTracer } from 'belay-agent/otel'
import { scriptedModel } from 'belay-agent/testing'
import { z } from 'zod'

// An application that has registered a provider needs only otelTracer().
const exporter = new InMemorySpanExporter()
const tracerProvider = new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] })

const climb = defineTool({
  name: 'climb',
  description: 'Climbs the route',
  parameters: z.object({}),
  execute(_, { update, signal }) {
    update('first pitch')
    return sleep(20_000, 'At the top', { signal })
  },
})

const model = scriptedModel([{ calls: [{ name: 'climb' }] }])
const run = new Agent({ name: 'guide', model, tools: [climb], tracer: otelTracer({ tracerProvider }) }).run('Go up')
for await (const event of run) if (event.type === 'tool-update') run.stop('force')
await run.result

const SHOWN = ['gen_ai.response.finish_reasons', 'belay.tool.status', 'belay.run.status', 'belay.stop.source']
for (const { name, attributes } of exporter.getFinishedSpans()) {
  console.log(`${name}: ${SHOWN.flatMap((key) => attributes[key] ?? []).join(', ')}`)
}
