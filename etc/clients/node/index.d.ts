/** A tool gets the program's arguments.  The signal tells that its answer is no longer wanted. */
export type ToolFunction = (args: any, context: { signal: AbortSignal }) => unknown;

export interface Tool {
  call: ToolFunction;
  description?: string;
  /** A JSON Schema of the arguments. */
  schema?: object;
  /** The policy takes a tool to write, unless this is true. */
  readOnly?: boolean;
}

export type Tools = Record<string, Tool | ToolFunction>;

/** May this call go ahead? */
export interface Question {
  tool: string;
  args: unknown;
  reason: string;
  /** Safe to show.  It is absent if the arguments are too long to show whole. */
  text?: string;
  run_id?: string;
  marks?: string[];
  labels?: Record<string, string>;
}

/** An answer stands for `count` calls.  A refusal's message goes to the model. */
export type Approval = boolean | { allow: boolean; count?: number; message?: string };

export type Approver = (
  question: Question,
  context: { signal: AbortSignal },
) => Approval | Promise<Approval>;

export interface ClientOptions {
  /** A socket's path or a WebSocket URL.  Without it, the client starts `brokerd -i`. */
  address?: string;
  token?: string;
  /** Further arguments of `brokerd -i`. */
  options?: string[];
  program?: string;
  /** Seconds for which a request that did not start is tried again. */
  patience?: number;
}

export interface SessionOptions {
  /** To continue a saved conversation, give its name and its marks. */
  name?: string;
  marks?: Iterable<string>;
  tools?: Tools;
  approve?: Approver;
  labels?: Record<string, string>;
}

export interface RequestOptions {
  /** Tools beside the session's. */
  tools?: Tools;
  /** Cancels the run and its tools. */
  signal?: AbortSignal;
}

/** These are as in brokerd-protocol(7). */
export interface RunParameters {
  input?: unknown;
  request?: string;
  resume?: string;
  marks?: string[];
  labels?: Record<string, string>;
  limits?: Record<string, number>;
  traceparent?: string;
}

export interface Session {
  readonly name: string;
  readonly marks: Set<string>;
  readonly approve?: Approver;
  execute(code: string, options?: RequestOptions & RunParameters): Promise<Answer>;
  /** What to tell the model about the language and the tools. */
  describe(options?: RequestOptions): Promise<string>;
  /** The signatures of the tools that match the query best. */
  search(query: string, options?: RequestOptions): Promise<string>;
}

export class Answer {
  /** The JSON-RPC message, with a result or an error. */
  readonly message: any;
  /** The result, or the error's data. */
  readonly members: Record<string, any>;
  readonly ok: boolean;
  readonly error?: { message: string; code?: number; line?: number; traceback?: string };
  readonly value: unknown;
  readonly runId?: string;
  /** What the model should read. */
  readonly text: string;
}

/** brokerd cannot be used, and trying again would not help. */
export class Refused extends Error {}

export class Client {
  constructor(options?: ClientOptions);
  /** One conversation. */
  session(options?: SessionOptions): Session;
  /** Cancels the runs that are open. */
  close(): Promise<void>;
}
