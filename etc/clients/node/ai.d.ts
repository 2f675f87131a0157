import type { Tool, ToolSet } from "ai";

import type { RunParameters, Session } from "./index.js";

/**
 * One tool that runs a program, which may call the given tools.  Each keeps its schema's
 * validation and its `needsApproval`; a call that needs approval goes to the session's `approve`.
 * The parameters go with each run.
 */
export function codeTool(
  session: Session,
  tools: ToolSet,
  params?: RunParameters,
): Promise<Tool<{ code: string; resume?: string }, string>>;
