// What the page reads of the API's replies. /openapi.json describes them whole.

interface Me {
  name: string;
  role: "run" | "approve" | "read";
  project: string | null;
  has_sessions: boolean;
}

interface ServerStatus {
  problem: string | null;
  stuck: string | null;
}

interface Page<T> {
  items: T[];
  next_cursor: string | null;
}

interface Approval {
  id: string;
  run_id: string;
  action: "call" | "read" | "write" | "http" | "exec" | "continue";
  tool: string | null;
  plugin: string | null;
  digest: string | null;
  reason: string;
  args: unknown;
  path?: string;
  argv?: string[];
  request?: { method: string; url: string; headers: [string, string][]; body: string; binary: boolean };
  changes?: { path: string }[];
  files?: FileDiff[];
  review?: boolean;
  conflicts?: string[];
  scopes: string[];
  private: boolean;
  expires: string;
  task: string;
  started_by: string | null;
  asked: string;
  root_run_id: string;
  call_error: string | null;
  notice: string | null;
  status: "waiting" | "approved" | "denied" | "expired" | "moot";
  decided: { by: string; reason: string | null; only?: string[] } | null;
}

interface Promotion {
  id: string;
  /** The page adds this. */
  action: "promote";
  skill: string;
  digest: string;
  reason: string;
  content: string;
  expires: string;
}

interface RememberedAnswer {
  id: string;
  run_id: string | null;
  plugin: string;
  digest: string;
  applies: boolean;
  action: string;
  scopes: string[];
  private: boolean;
  by: string;
  at: string;
}

interface FileDiff {
  path: string;
  kind: "created" | "changed" | "moved" | "deleted";
  from?: string;
  folder: boolean;
  binary?: { old: number | null; new: number | null };
  format_changes?: string[];
  hunks: Hunk[];
}

interface Hunk {
  header: string;
  lines: DiffLine[];
}

interface DiffLine {
  kind: "added" | "removed" | "unchanged";
  old?: number;
  new?: number;
  text: string;
  no_newline?: boolean;
}

interface RunLine {
  run_id: string;
  status: string;
  session: string | null;
  task: string;
  started: string;
  steps: number;
  tokens: number;
  cost: number | null;
}

interface Run {
  run_id: string;
  status: string;
  task: string;
  session: string | null;
  final_answer: string | null;
  error: string | null;
  approvals: string[];
  started_by: string | null;
  notice: string | null;
  warnings: string[];
  can_cancel: boolean;
  can_resume: boolean;
}

interface Timeline {
  run_id: string;
  status: string;
  phase: string;
  task: string;
  started: string;
  final_answer: string | null;
  error: string | null;
  approvals: string[];
  estimated_tokens: number;
  cost: number | null;
  duration_ms: number;
  session: string | null;
  release: string | null;
  parent: string | null;
  title?: string | null;
  parent_task?: string;
  mcp_servers?: string[];
  warnings: string[];
  marks: { private?: string; untrusted?: string };
  steps: Step[];
  pending_step: Pick<Step, "model" | "retries" | "left_out"> | null;
  calls: Call[];
  host_calls: Call[];
  asks: Ask[];
  summary: Record<"done" | "to_do" | "conclusions" | "uncertain", string[]> | null;
  route: Route | null;
}

interface Step {
  model: string;
  thought: string;
  text: string;
  calls: number[];
  tokens: { input: number; output: number };
  cost: number | null;
  duration_ms: number;
  retries: string[];
  layers: Record<string, number>;
  estimated: boolean;
  budget: number;
  left_out: string[];
  sent_back: string | null;
}

interface Call {
  id: number;
  name: string;
  params: unknown;
  purpose: string | null;
  caller: number | null;
  status: string;
  began: string | null;
  observation: string | null;
  plugin: string | null;
  duration_ms: number | null;
  retries: number;
  cached: boolean;
  undone: boolean;
  touched: Record<"listed" | "read" | "ran" | "sent" | "wrote" | "proposed" | "refused", string[]>;
}

interface Ask {
  id: string;
  call: number | null;
  reason: string;
  open: boolean;
  answer: {
    choice: "once" | "run" | "always" | { no: string | null } | { only: string[] };
    by: string;
  } | null;
}

interface Route {
  workflow: string | null;
  jobs: { id: string; instruction: string; after: string[]; status: string; reason: string | null }[];
  children: Child[];
}

interface Child extends Timeline {
  title: string;
  job: string | null;
  verdict: "accepted" | "withdrawn" | { rejected: string } | { failed: string } | null;
}

interface PluginLine {
  name: string;
  status: string;
  version: string | null;
  description: string | null;
  sha256: string | null;
  signer: string | null;
  isolation: "process" | "inline" | null;
  mcp: { program: string | null; origin: string | null } | null;
  tools: string[];
  wants: { want: string; granted: boolean }[];
  grants: string[];
  problems: string[];
  refusals: Refusal[];
}

interface Refusal {
  run_id: string;
  tool: string;
  at: string;
  tried: string;
  reason: string;
  missing_grant: string | null;
}

interface Tool {
  name: string;
  plugin: string;
  description: string;
  read_only: boolean;
  requires_human_approval: boolean;
}

interface ReleaseStatus {
  role: string | null;
  hash: string;
  name: string | null;
  percent: number;
  runs: number;
  finished: number;
  failed: number;
  limited: number;
  tool_errors: number;
  truncations: number;
  tokens: number;
  cost: number | null;
  tokens_per_completed: number | null;
  cost_per_completed: number | null;
  warning: string | null;
}

interface Totals {
  runs: Record<string, number>;
  tokens: number;
  cost: number | null;
}
