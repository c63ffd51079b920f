//! The metrics of this process. Every label comes from a set that the operator controls.

use std::fmt;
use std::sync::atomic::AtomicU64;

use jiff::Timestamp;
use paddock_agent::run::{Event, Outcome, Run};
use paddock_policy::Verdict;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

type Labels = Vec<(&'static str, String)>;
type Counters = Family<Labels, Counter>;
type Timings = Family<Labels, Histogram, fn() -> Histogram>;

pub(super) struct Metrics {
    registry: Registry,
    requests: Counters,
    stops: Counters,
    tokens: Counters,
    cost: Counter<f64, AtomicU64>,
    model_faults: Counter,
    model_seconds: Timings,
    calls: Counters,
    call_seconds: Timings,
    refusals: Counter,
    asks: Counter,
    running: Gauge,
    streams: Gauge,
    queued: Gauge,
    open_asks: Gauge,
}

/// The figures that are read when the metrics are asked for.
pub(super) struct Gauges {
    pub running: usize,
    pub streams: usize,
    pub queued: usize,
    pub open_asks: usize,
}

impl Metrics {
    pub(super) fn new() -> Self {
        fn add<M: Metric + Clone>(to: &mut Registry, name: &str, help: &str, metric: M) -> M {
            to.register(name, help, metric.clone());
            metric
        }
        fn plain<M: Metric + Clone + Default>(to: &mut Registry, name: &str, help: &str) -> M {
            add(to, name, help, M::default())
        }
        let timings = || {
            Timings::new_with_constructor(|| Histogram::new(exponential_buckets(0.001, 4.0, 10)))
        };
        let mut registry = Registry::with_prefix("paddock");
        let to = &mut registry;
        Self {
            requests: plain(to, "http_requests", "Requests, by route and status"),
            stops: plain(to, "run_stops", "Runs that ended or began to wait, by status"),
            tokens: plain(to, "tokens", "Tokens of steps, by model and direction"),
            cost: plain(to, "cost", "The cost of steps, at the configured prices"),
            model_faults: plain(to, "model_faults", "Model requests that were tried again"),
            model_seconds: add(to, "model_seconds", "The time until a whole reply", timings()),
            calls: plain(to, "tool_calls", "Calls that ended, by tool and status"),
            call_seconds: add(to, "tool_seconds", "The time of a call that began", timings()),
            refusals: plain(to, "refusals", "Accesses that were denied"),
            asks: plain(to, "asks", "Questions that were put to a person"),
            running: plain(to, "runs_running", "Runs that this process drives"),
            streams: plain(to, "streams_open", "Open streams and held requests"),
            queued: plain(to, "runs_queued", "Runs that wait for a worker, in the whole store"),
            open_asks: plain(to, "asks_open", "Asks that wait, in the whole store"),
            registry,
        }
    }

    pub(super) fn count_request(&self, route: &str, status: &str) {
        self.requests.get_or_create(&labels([("route", route), ("status", status)])).inc();
    }

    /// All of them as OpenMetrics text.
    pub(super) fn encode(&self, now: Gauges) -> Result<String, fmt::Error> {
        let set = |gauge: &Gauge, count: usize| gauge.set(count.try_into().unwrap_or(i64::MAX));
        set(&self.running, now.running);
        set(&self.streams, now.streams);
        set(&self.queued, now.queued);
        set(&self.open_asks, now.open_asks);
        let mut text = String::new();
        encode(&mut text, &self.registry).map(|()| text)
    }

    pub(super) fn observe(&self, run: &Run, event: &Event) {
        let seconds = |from: Timestamp, to: Timestamp| to.duration_since(from).as_secs_f64();
        match event {
            Event::Replied { usage, cost, .. } => {
                let Some(step) = run.steps.last() else { return };
                let model = ("model", &*step.model);
                for (direction, tokens) in [("input", usage.input), ("output", usage.output)] {
                    self.tokens
                        .get_or_create(&labels([model, ("direction", direction)]))
                        .inc_by(tokens);
                }
                self.cost.inc_by(cost.unwrap_or_default());
                let took = seconds(step.requested, step.replied);
                self.model_seconds.get_or_create(&labels([model])).observe(took);
            }
            Event::Observed(id, outcome) => {
                let Some(call) = run.call(*id) else { return };
                let tool = ("tool", if names_a_tool(outcome) { &*call.name } else { "" });
                let status = call.status().to_string();
                self.calls.get_or_create(&labels([tool, ("status", &status)])).inc();
                if let Some((began, ended)) = call.began.zip(call.ended) {
                    self.call_seconds.get_or_create(&labels([tool])).observe(seconds(began, ended));
                }
            }
            Event::Stopped(_) if run.start.parent.is_none() => {
                self.stops.get_or_create(&labels([("status", &run.status().to_string())])).inc();
            }
            Event::Judged(_, access) if access.decision.verdict == Verdict::Deny => {
                self.refusals.inc();
            }
            Event::Faltered { .. } => drop(self.model_faults.inc()),
            Event::Asked(_) => drop(self.asks.inc()),
            _ => {}
        }
    }
}

/// Whether the call's name is known to be a tool's, and not a model's invention.
pub(super) fn names_a_tool(outcome: &Outcome) -> bool {
    !matches!(outcome, Outcome::NoSuchTool(_) | Outcome::Unreadable | Outcome::Repeated)
}

/// The encoder writes values as they are, so they are escaped here.
fn labels<const N: usize>(pairs: [(&'static str, &str); N]) -> Labels {
    let escaped = |text: &str| text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
    pairs.map(|(name, value)| (name, escaped(value))).into()
}
