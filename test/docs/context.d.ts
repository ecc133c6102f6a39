// What the docs' code blocks take as given.

import type { Tool, UIMessage } from 'ai'
import type * as core from 'belay-agent'
import type { PostgresStore } from 'belay-agent/postgres'
import type * as sessions from 'belay-agent/session'
import type * as workspace from 'belay-agent/tools'
import type { Hono } from 'hono'
import type * as zod from 'zod'

declare global {
  const Agent: typeof core.Agent
  const applyEvent: typeof core.applyEvent
  const defineTool: typeof core.defineTool
  const workspaceTools: typeof workspace.workspaceTools
  const z: typeof zod.z
  type Message = core.Message

  const model: core.LanguageModel
  const tools: core.Tool[]
  const agent: core.Agent
  const run: core.Run
  const runtime: sessions.Runtime
  const session: sessions.Session
  const ctx: core.ToolContext
  const store: PostgresStore
  const MyStore: new () => sessions.SessionStore
  const weather: Tool
  const deploy: Tool
  const message: UIMessage
  const app: Hono
  const signal: AbortSignal
  const headers: Record<string, string>
  const address: string, connectionString: string, id: string, keyForTests: string, token: string, url: string
  let messages: Message[]
  function search(): string
  function userOf(request: Request): Promise<{ id: string; folder: string } | undefined>
  function showDialog(request: core.PermissionRequest, signal: AbortSignal): Promise<core.PermissionReply>
}
