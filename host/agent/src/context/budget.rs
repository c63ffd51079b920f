//! How many tokens a request may have.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::model::Model;

/// The `context` settings that make the hard limit of every request.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Budget {
    /// The request and its reply together.
    pub max_context_tokens: Option<usize>,
    /// The part of that which is kept for the reply.
    pub reserve_output_tokens: Option<usize>,
    /// How much of the limit each layer may take.
    pub shares: Shares,
}

/// The most that each layer may take of a request, from 0 to 1. History has what they leave.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Shares {
    /// Tool definitions. Past it, only the relevant ones are offered.
    pub tools: f64,
    /// Few-shot examples.
    pub examples: f64,
    /// The summary of older rounds.
    pub summary: f64,
    /// Retrieved passages.
    pub passages: f64,
}

impl Default for Shares {
    fn default() -> Self {
        Self { tools: 0.4, examples: 0.1, summary: 0.15, passages: 0.3 }
    }
}

impl Budget {
    /// The most tokens in a request to `model`, before its server has been asked for its window.
    pub fn for_model(&self, model: &Model) -> usize {
        self.limit(model.context_window().unwrap_or(model.assumed_window), model.max_tokens())
    }

    pub(super) fn limit(&self, window: u32, reply_cap: Option<u32>) -> usize {
        let (window, reply_cap) = (window as usize, reply_cap.map(|cap| cap as usize));
        let total = match (self.max_context_tokens, self.reserve_output_tokens) {
            (None, None) => return window.saturating_mul(7) / 10,
            (None, Some(_)) => window,
            (Some(total), _) => total,
        };
        let reserve = self.reserve_output_tokens.or(reply_cap.map(|cap| cap.min(total / 4)));
        total.saturating_sub(reserve.unwrap_or(0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limit_is_the_total_less_the_reserve_or_else_most_of_the_window() {
        let limit = |max_context_tokens, reserve_output_tokens, window, reply_cap| {
            Budget { max_context_tokens, reserve_output_tokens, ..Budget::default() }
                .limit(window, reply_cap)
        };
        assert_eq!(limit(Some(8192), Some(1536), 128_000, Some(1024)), 6656);
        assert_eq!(limit(None, None, 10_000, Some(1024)), 7000);
        assert_eq!(limit(None, Some(2000), 10_000, None), 8000);
        assert_eq!(limit(Some(8192), None, 32_768, Some(1024)), 7168);
        assert_eq!(limit(Some(1000), None, 32_768, Some(4096)), 750);
        assert_eq!(limit(Some(100), Some(200), 32_768, None), 0);
    }
}
