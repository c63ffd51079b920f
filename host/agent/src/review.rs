//! How the review of a run's held changes bears on its ending.

use tokio_util::sync::CancellationToken;

use crate::gate::{Gate, Reviewed};
use crate::recorder::Recorder;
use crate::run::Ending;
use crate::store::StoreError;

/// Has the gate review what a run holds as it is about to stop with `ending`, with `answer` if it
/// has one. Gives how it really stops, or `None` if it goes on.
///
/// A run that failed or met a limit keeps that ending, whatever becomes of its changes.
pub(crate) async fn review(
    gate: &dyn Gate,
    recorder: &Recorder,
    ending: Ending,
    answer: &str,
    cancel: &CancellationToken,
) -> Result<Option<Ending>, StoreError> {
    let is_complete = match ending {
        Ending::Finished | Ending::Unanswered(_) => true,
        Ending::Limit { .. } | Ending::Failed { .. } => false,
        Ending::Waiting | Ending::Cancelled => return Ok(Some(ending)),
    };
    Ok(match gate.review(recorder, &ending, cancel).await? {
        _ if !is_complete => Some(ending),
        Reviewed::Done => Some(ending),
        Reviewed::SentBack => None,
        Reviewed::Pending if cancel.is_cancelled() => Some(Ending::Cancelled),
        Reviewed::Pending => Some(Ending::Waiting),
        Reviewed::Expired => Some(Ending::Limit {
            reason: "nobody reviewed the changes in time; resume the run to be asked again".into(),
            partial: answer.to_owned(),
        }),
    })
}
