//! The stored forms of writes that are held in a stage, and of their review.

use paddock_policy::{Change, GuestPath, Marks};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// When a person is asked about changes to files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Review {
    /// About each call's changes, before the run goes on.
    #[default]
    Each,
    /// Once, about the net effect of the whole run, when the model has answered.
    End,
}

impl Review {
    pub(super) fn is_each(&self) -> bool {
        *self == Self::Each
    }
}

/// The changes of one call, as they joined the stage.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hold {
    /// How many calls of its tree were held before it.
    pub order: usize,
    /// The paths that they touch.
    pub changes: Vec<Change>,
    /// The blob that holds the contents, before and after.
    pub blob: String,
    /// The run's marks at the time.
    pub marks: Marks,
}

/// The net diff of a stage, as it is put to a person.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Proposal {
    /// How many reviews the run had had, so that an answer is carried out only once.
    pub round: usize,
    /// How many calls had been held, so that an answer covers no later one.
    pub holds: usize,
    /// The paths that it touches.
    pub changes: Vec<Change>,
    /// The blob that holds the contents, before and after.
    pub blob: String,
    /// The paths that cannot land: others' work is in the way, or policy now refuses them.
    pub conflicts: Vec<GuestPath>,
}

/// What was decided about a stage.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resolution {
    /// How many calls had been held.
    pub holds: usize,
    /// The blob of what lands, what is discarded, or what the agent goes on from.
    pub blob: String,
    /// The paths whose changes leave the stage without landing.
    pub left_out: Vec<GuestPath>,
    /// The reviewer's words, if the stage is sent back.
    pub comment: Option<String>,
}

/// One thing that happened to a stage. It is recorded in the run at the top of the tree.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ReviewEvent {
    /// These changes are allowed and about to be committed.
    Landing(Resolution),
    /// They were committed, and the stage is empty.
    Landed,
    /// Nothing lands, and the stage is empty.
    Discarded(Resolution),
    /// The agent goes on.
    SentBack(Resolution),
    /// The ask lapsed, or its answer could not be carried out. The stage stays as it was.
    Reopened,
    /// All that reviews have landed was taken back.
    Undone,
}

/// How the stage of a tree of runs stands.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Stage {
    /// How many reviews are over.
    pub round: usize,
    /// How many held calls have left it, by landing or by being discarded.
    pub closed: usize,
    /// What was last sent back, which stands for the calls that were held before that.
    pub base: Option<Resolution>,
    /// The commit that was begun and is not known to have ended.
    pub landing: Option<Resolution>,
    /// The blob of each commit that has not been undone.
    pub landed: Vec<String>,
    /// How many held calls had left it when its commits were last undone.
    pub(crate) undone: usize,
    /// The paths whose changes were not taken when it was last emptied.
    pub(crate) left_out: Vec<GuestPath>,
}

impl Stage {
    /// Takes in `event`, and gives the decision that it completes.
    pub(super) fn apply(&mut self, event: &ReviewEvent) -> Option<Resolution> {
        let resolution = match event {
            ReviewEvent::Landing(resolution) => {
                self.landing = Some(resolution.clone());
                return None;
            }
            ReviewEvent::Undone => {
                self.landed.clear();
                self.undone = self.closed;
                return None;
            }
            ReviewEvent::Reopened => None,
            ReviewEvent::SentBack(resolution) => Some(self.base.insert(resolution.clone()).clone()),
            ReviewEvent::Discarded(resolution) => Some(self.close(resolution.clone())),
            ReviewEvent::Landed => self.landing.take().map(|resolution| {
                self.landed.push(resolution.blob.clone());
                self.close(resolution)
            }),
        };
        (self.round, self.landing) = (self.round + 1, None);
        resolution
    }

    fn close(&mut self, resolution: Resolution) -> Resolution {
        (self.closed, self.base) = (resolution.holds, None);
        self.left_out.clone_from(&resolution.left_out);
        resolution
    }
}
