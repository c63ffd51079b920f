//! Lists, a page at a time.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::error::ApiError;

const DEFAULT_LIMIT: usize = 50;
const MAX_LIMIT: usize = 200;

/// Part of a list.
#[derive(Serialize, ToSchema)]
pub(crate) struct Page<T> {
    pub items: Vec<T>,
    /// The `cursor` of the next page. Null on the last.
    pub next_cursor: Option<String>,
}

/// The query of a list that has no filters.
#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct Listing {
    /// At most this many, from 1 to 200. The default is 50.
    #[param(minimum = 1, maximum = 200)]
    limit: Option<usize>,
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
}

impl Listing {
    pub(super) fn window(&self) -> Result<Window, ApiError> {
        Window::new(self.limit, self.cursor.as_deref())
    }
}

/// The part that a request asks for.
pub(super) struct Window {
    /// The cursor of the last item that the client has.
    pub from: Option<i64>,
    limit: usize,
}

impl Window {
    pub(super) fn new(limit: Option<usize>, cursor: Option<&str>) -> Result<Self, ApiError> {
        let limit = limit.unwrap_or(DEFAULT_LIMIT);
        if !(1..=MAX_LIMIT).contains(&limit) {
            return Err(ApiError::invalid(format!("`limit` must be from 1 to {MAX_LIMIT}")));
        }
        let from = cursor.filter(|it| !it.is_empty()).map(str::parse).transpose();
        let foreign =
            |_| ApiError::invalid("`cursor` must be the `next_cursor` of an earlier page");
        Ok(Self { from: from.map_err(foreign)?, limit })
    }

    /// How many items to fetch: one more than fits, which shows whether a page follows.
    pub(super) fn reach(&self) -> usize {
        self.limit + 1
    }

    /// A page of a list that is all in memory.
    pub(super) fn slice<T>(&self, all: impl Iterator<Item = T>) -> Page<T> {
        let unseen =
            (0..).zip(all).skip_while(|(place, _)| self.from.is_some_and(|it| *place <= it));
        let Page { items, next_cursor } = self.page(unseen.take(self.reach()).collect(), |it| it.0);
        Page { items: items.into_iter().map(|(_, item)| item).collect(), next_cursor }
    }

    pub(super) fn page<T>(&self, mut items: Vec<T>, cursor: fn(&T) -> i64) -> Page<T> {
        let has_more = items.len() > self.limit;
        items.truncate(self.limit);
        let next_cursor = items.last().filter(|_| has_more).map(|it| cursor(it).to_string());
        Page { items, next_cursor }
    }
}
