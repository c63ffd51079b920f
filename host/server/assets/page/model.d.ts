// The page's own state.

/** One entry of the inbox. */
interface Item extends Pick<Approval, "status" | "decided" | "notice"> {
  /** As it was first seen. */
  ask: Approval | Promotion;
  /** What the person has typed and chosen. */
  draft: { reason: string; remember: string; leftOut: Set<string> };
  /** Their latest answer. */
  attempt: {
    verb: "approve" | "deny";
    result: "sending" | "counted" | "late" | "unsure" | "refused" | "unanswered";
    error?: string;
  } | null;
  /** What has become of its run, or of its skill, since it was settled. */
  run: Run | null;
  callError: string | null;
  skill: { path: string | null; error: string | null } | null;
}

/** A step without a reply has only its request's fields. */
interface ToldStep extends Partial<Step> {
  model: string;
  retries: string[];
  left_out: string[];
  number: number;
  state: "done" | "under way" | "failed" | "no reply";
  size?: RequestSize;
  made: ToldCall[];
}

interface ToldCall extends Call {
  asks: Ask[];
  nested: ToldCall[];
  /** The MCP server that has its tool. */
  server: string | null;
}

interface RequestSize {
  total: number;
  budget: number;
  isEstimate: boolean;
  /** They add up to `total`. */
  layers: { name: string; tokens: number }[];
}

interface Bar extends RequestSize {
  number: number;
  isCut: boolean;
}

interface Address {
  /** Such as `["runs", ID]`. */
  path: string[];
  query: URLSearchParams;
}

/** One screen of the page. */
interface View {
  node: HTMLElement;
  /** Fetches what it shows: when it opens, after a change on the server, and when it fires `stale`. */
  refresh(): Promise<void>;
  /** Takes up its first address, and another one if it can without being rebuilt. */
  follow?(address: Address): boolean;
  /** Handles a key that was pressed outside any field, and says whether it did. */
  press?(key: string): boolean;
  /** Lets go of what outlives its elements. */
  close?(): void;
}
