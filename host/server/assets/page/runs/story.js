// Turns the flat timeline of the API into what the page shows: steps, their calls, and the calls of those.

/** @param {Timeline} timeline @returns {{ steps: ToldStep[], others: ToldCall[] }} */
export function story(timeline) {
  const { steps, pending_step: pending, calls, host_calls, asks, status } = timeline;
  const all = [...calls, ...host_calls];
  const byCaller = Map.groupBy(all, (call) => call.caller);
  const byId = new Map(all.map((call) => [call.id, call]));

  /** @param {Call} call @returns {ToldCall} */
  function tell(call) {
    const own = asks.filter((ask) => ask.call === call.id);
    const nested = (byCaller.get(call.id) ?? []).map(tell);
    const asksPerson = own.some((ask) => ask.open) || nested.some((it) => it.status === "waiting");
    const server = timeline.mcp_servers?.find((name) => name === call.plugin) ?? null;
    return { ...call, status: callStatus(call, asksPerson, status), asks: own, nested, server };
  }

  /** @type {ToldStep[]} */
  const told = steps.map((step, index) => ({
    ...step,
    number: index + 1,
    state: "done",
    // The answer has a place of its own.
    text: index === steps.length - 1 && step.text === timeline.final_answer ? "" : step.text,
    size: size(step),
    made: step.calls.flatMap((id) => byId.get(id) ?? []).map(tell),
  }));
  if (pending) {
    const state = status === "running" ? "under way" : status === "failed" ? "failed" : "no reply";
    told.push({ ...pending, number: told.length + 1, state, made: [] });
  }
  const ofSteps = new Set(steps.flatMap((step) => step.calls));
  return {
    steps: told,
    others: all.filter((call) => call.caller === null && !ofSteps.has(call.id)).map(tell),
  };
}

/** The API calls every call without an outcome `waiting`. Here that word means a person.
 * @param {Call} call @param {boolean} asksPerson @param {string} run The status of its run. */
function callStatus({ status, began }, asksPerson, run) {
  if (status !== "waiting") return status;
  if (["finished", "limit", "failed", "cancelled", "interrupted"].includes(run))
    return began ? "stopped" : "not run";
  if (asksPerson) return "waiting";
  return began && run === "running" ? "running" : "queued";
}

/**
 * The one figure for a request, which is the model's own count if it gave one. The layers are
 * counted here, with another tokenizer, so they only say how that figure is shared out.
 * @param {Step} step
 * @returns {RequestSize}
 */
function size({ tokens, layers, estimated, budget }) {
  const counted = Object.values(layers).reduce((sum, count) => sum + count, 0);
  const total = tokens.input || counted;
  let [sum, given] = [0, 0];
  const shares = Object.entries(layers).map(([name, count]) => {
    sum += count;
    const share = Math.round((sum * total) / (counted || 1)) - given;
    given += share;
    return { name, tokens: share };
  });
  return {
    total,
    budget,
    isEstimate: estimated || !tokens.input,
    layers: shares.filter((it) => it.tokens > 0),
  };
}
