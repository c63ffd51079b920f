//! The versions in use, as a table.

use paddock_harness::release::short;
use paddock_harness::release::status::ReleaseStatus;
use paddock_harness::text::inert_line;
use paddock_store::Tally;

use super::figure;

/// `statuses` for people.
pub(crate) fn table(statuses: &[ReleaseStatus]) -> String {
    let row = |status: &ReleaseStatus| {
        let Tally { runs, failed, limited, tool_errors, .. } = status.tally;
        let line = format!(
            "{:8}  {:12}  {:4}%  {runs:4}  {:>9}  {failed:6}  {limited:7}  {tool_errors:11}  {:>7}  {:>7}  {}",
            status.role.unwrap_or_default(),
            short(&status.hash),
            status.percent,
            figure(status.completion.map(|share| share * 100.0), 0, "%"),
            figure(status.tokens_per_completed, 0, ""),
            figure(status.cost_per_completed, 4, ""),
            status.name.as_deref().unwrap_or_default(),
        );
        format!("{}\n", inert_line(line.trim_end()))
    };
    format!(
        "ROLE      VERSION       SHARE  RUNS  COMPLETED  FAILED  LIMITED  TOOL ERRORS   TOKENS     COST  NAME\n\
         {}\nTokens and cost are per completed run.",
        statuses.iter().map(row).collect::<String>()
    )
}
