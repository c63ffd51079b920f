//! How many tokens a request may have.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::model::Model;

/// Assumed for a model whose window is not known. If it is smaller, an overflow shrinks it.
const DEFAULT_WINDOW: usize = 32_768;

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
    /// The most tokens in a request to `model`.
    pub fn for_model(&self, model: &Model) -> usize {
        let size = |tokens: u32| tokens as usize;
        self.limit(model.context_window().map(size), model.max_tokens().map(size))
    }

    fn limit(&self, window: Option<usize>, reply_cap: Option<usize>) -> usize {
        let known_window = window.unwrap_or(DEFAULT_WINDOW);
        let total = match (self.max_context_tokens, self.reserve_output_tokens) {
            (None, None) => return known_window.saturating_mul(7) / 10,
            (None, Some(_)) => known_window,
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
        assert_eq!(limit(Some(8192), Some(1536), Some(128_000), Some(1024)), 6656);
        assert_eq!(limit(None, None, Some(10_000), Some(1024)), 7000);
        assert_eq!(limit(None, Some(2000), Some(10_000), None), 8000);
        assert_eq!(limit(Some(8192), None, None, Some(1024)), 7168);
        assert_eq!(limit(Some(1000), None, None, Some(4096)), 750);
        assert_eq!(limit(Some(100), Some(200), None, None), 0);
    }
}
