//! A dry run of validation, on a budget.
//!
//! The validator cannot be interrupted, and a small schema can make it take exponential time over
//! small arguments. So we first meet every pair of subschema and value that it might, and give up
//! when there are too many.

use serde_json::Value;

use super::schema::{self, Reach};

/// A unit is about one value visited, or one error built.
const BUDGET: usize = 2_000_000;
const MAX_NESTING: usize = 128;
/// Bytes compared or copied, or steps of a regular expression, that make one unit.
const STEPS_PER_UNIT: usize = 32;
/// More than fit in the largest regular expression that compiles.
const MAX_REGEX_STATES: usize = 50_000;

/// Validation would take too long.
pub(super) struct TooMuch;

impl From<TooMuch> for String {
    /// What was expected instead.
    fn from(TooMuch: TooMuch) -> Self {
        "smaller or flatter arguments: these take too long to check".into()
    }
}

/// The units that one walk over a schema and its arguments has used.
#[derive(Default)]
pub(super) struct Budget(usize);

impl Budget {
    /// Pays for work on a subschema that lies `nesting` deep in the walk.
    pub(super) fn spend(&mut self, units: usize, nesting: usize) -> Result<(), TooMuch> {
        self.0 = self.0.saturating_add(units);
        if self.0 <= BUDGET && nesting < MAX_NESTING { Ok(()) } else { Err(TooMuch) }
    }
}

/// Since this meets every `type` on its way, it also turns whole numbers into integers.
pub(super) fn check_validation_cost(root: &Value, arguments: &mut Value) -> Result<(), TooMuch> {
    CostCheck { root, budget: Budget::default() }.visit(root, arguments, 0, 1)
}

struct CostCheck<'a> {
    root: &'a Value,
    budget: Budget,
}

impl CostCheck<'_> {
    fn visit(
        &mut self,
        node: &Value,
        value: &mut Value,
        nesting: usize,
        weight: usize,
    ) -> Result<(), TooMuch> {
        let mut subschemas = schema::subschemas(node);
        subschemas.extend(schema::referent(self.root, node).map(|target| (Reach::Same, target)));
        let cost = cost(node, value).saturating_add(subschemas.len()).saturating_mul(weight);
        self.budget.spend(cost, nesting)?;
        if schema::has_type(node, "integer") {
            make_integer(value);
        }

        let weight = weight * schema::passes(node);
        for (reach, sub) in subschemas {
            let mut visit = |value: &mut Value| self.visit(sub, value, nesting + 1, weight);
            match (reach, &mut *value) {
                (Reach::Same, same) => visit(same),
                (Reach::Property(name), Value::Object(map)) => {
                    map.get_mut(name).map_or(Ok(()), visit)
                }
                (Reach::AnyProperty, Value::Object(map)) => map.values_mut().try_for_each(visit),
                (Reach::PropertyNames, Value::Object(map)) => {
                    map.keys().try_for_each(|key| visit(&mut key.as_str().into()))
                }
                (Reach::Item(index), Value::Array(items)) => {
                    items.get_mut(index).map_or(Ok(()), visit)
                }
                (Reach::AnyItem, Value::Array(items)) => items.iter_mut().try_for_each(visit),
                _ => Ok(()),
            }?;
        }
        Ok(())
    }
}

/// What the schema's own keywords cost on this value. An error may hold a copy of the value.
fn cost(node: &Value, value: &Value) -> usize {
    let required = [&node["required"], &node["dependentRequired"], &node["dependencies"]];
    let errors: usize = required.into_iter().filter(|list| !list.is_null()).map(size).sum();
    let compared = (size(&node["enum"]) + size(&node["const"])) / 8 + size(&node["not"]);
    let matched = schema::patterns(node)
        .map(|pattern| pattern.len() + states(pattern) * schema::own_bytes(value) / STEPS_PER_UNIT);
    let keywords = node.as_object().map_or(0, |keywords| keywords.len());
    size(value).saturating_mul(1 + errors / 8)
        + errors
        + compared
        + keywords
        + matched.sum::<usize>()
}

pub(super) fn size(value: &Value) -> usize {
    schema::nodes(value).map(|(_, node)| own_size(node)).sum()
}

/// The units for `value`, less those for the values in it.
pub(super) fn own_size(value: &Value) -> usize {
    text_size(schema::own_bytes(value))
}

pub(super) fn text_size(bytes: usize) -> usize {
    1 + bytes / (4 * STEPS_PER_UNIT)
}

/// A generous guess at how many states of the pattern can be live at once.
fn states(pattern: &str) -> usize {
    let counts = pattern.split('{').skip(1).map(|rest| {
        let bounds = rest.split('}').next().unwrap_or(rest).split(|c: char| !c.is_ascii_digit());
        bounds.filter_map(|bound| bound.parse().ok()).fold(1, usize::max)
    });
    let repeats_a_group = pattern.as_bytes().windows(2).any(
        |pair| matches!(pair, [before, b'{'] if !before.is_ascii_alphanumeric() && !b"].".contains(before)),
    );
    let combine = if repeats_a_group { usize::saturating_mul } else { usize::saturating_add };
    counts.fold(pattern.len(), combine).min(MAX_REGEX_STATES)
}

fn make_integer(value: &mut Value) {
    /// Beyond this, a float no longer says which integer was meant.
    const EXACT: f64 = (1u64 << 53) as f64;
    if let Some(float) =
        value.as_f64().filter(|n| value.is_f64() && n.fract() == 0.0 && n.abs() < EXACT)
    {
        *value = Value::from(float as i64);
    }
}
