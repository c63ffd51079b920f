//! Our own functions, and the operators that stand in for CEL's.
//!
//! Names that start with `@` cannot be written in a rule; the checker puts them in.

use std::sync::{Arc, LazyLock};

use cel::common::ast::operators as op;
use cel::common::functions::Function;
use cel::common::types::{
    CelBool, CelDouble, CelInt, CelList, CelMap, CelNull, CelString, CelUInt, DYN_TYPE,
};
use cel::common::value::{CowVal, Val};
use cel::{Context, DeclarationError, Env, ExecutionError};
use regex::Regex;

use super::sources;
use crate::words;

pub(super) const HAS: &str = "@has";
pub(super) const MATCHES: &str = "@matches";
/// The variable that holds the user's turns, which `from_user` gets as a second argument.
pub(super) const TURNS: &str = "@turns";
/// Marks an error whose message is ours, and so holds no value.
pub(super) const OURS: &str = "@paddock";

type Answer<'b, 'v> = Result<CowVal<'b, 'v>, ExecutionError>;

const OPERATORS: [(&str, Function); 8] = [
    (op::EQUALS, |args| truth(equal(at(&args, 0), at(&args, 1))?)),
    (op::NOT_EQUALS, |args| truth(!equal(at(&args, 0), at(&args, 1))?)),
    (op::IN, |args| truth(is_in(at(&args, 0), at(&args, 1))?)),
    (op::ADD, add),
    (op::SUBSTRACT, |args| arithmetic(&args, i64::checked_sub, |a, b| a - b)),
    (op::MULTIPLY, |args| arithmetic(&args, i64::checked_mul, |a, b| a * b)),
    (op::DIVIDE, |args| arithmetic(&args, |_, _| None, |a, b| a / b)),
    (op::MODULO, |args| arithmetic(&args, i64::checked_rem, |a, b| a % b)),
];

/// The name of the function that stands in for `operator`, if one does.
pub(super) fn replacement(operator: &str) -> Option<String> {
    OPERATORS.iter().any(|(name, _)| *name == operator).then(|| format!("@{operator}"))
}

pub(super) fn environment() -> Result<&'static Arc<Env>, String> {
    static ENVIRONMENT: LazyLock<Result<Arc<Env>, DeclarationError>> = LazyLock::new(|| {
        // Optional syntax turns failures into "no value", which a rule could take for false.
        let mut env = Env::stdlib().with_optional_support(false);
        env.add_extension(cel::extensions::strings)?;
        let mut declare = |name: &str, arity: usize, function: Function| {
            env.add_overload(name, name, (0..arity).map(|_| DYN_TYPE).collect(), function)
        };
        for (operator, function) in OPERATORS {
            declare(&format!("@{operator}"), 2, function)?;
        }
        declare(HAS, 2, |args| truth(has(at(&args, 0), at(&args, 1))?))?;
        declare("from_user", 2, |args| truth(from_user(at(&args, 0), items(at(&args, 1))?)))?;
        declare("sources", 2, |args| {
            sources::find(at(&args, 0), items(at(&args, 1))?).map(CowVal::owned).map_err(failure)
        })?;
        declare("sum", 1, sum)?;
        Ok(Arc::new(env))
    });
    ENVIRONMENT.as_ref().map_err(ToString::to_string)
}

/// Serves `matches` from regular expressions compiled at load; CEL's own compiles on each call.
pub(super) fn bind_regexes(
    context: &mut Context<'_, '_>,
    regexes: &Arc<[Regex]>,
) -> Result<(), String> {
    if regexes.is_empty() {
        return Ok(());
    }
    let regexes = Arc::clone(regexes);
    let matches = move |text: Arc<String>, index: i64| {
        let regex = usize::try_from(index).ok().and_then(|index| regexes.get(index));
        regex.map(|regex| regex.is_match(&text)).ok_or_else(|| failure("no such pattern".into()))
    };
    context.add_function(MATCHES, matches).map_err(|error| error.to_string())
}

/// A whole number is always an `int`, however it was written or worked out.
pub(super) fn number<'v>(value: f64) -> Box<dyn Val + 'v> {
    if value.fract() == 0.0 && value.abs() < i64::MAX as f64 {
        Box::new(CelInt::from(value as i64))
    } else {
        Box::new(CelDouble::from(value))
    }
}

fn at<'a, 'v>(args: &'a [CowVal<'_, 'v>], index: usize) -> &'a (dyn Val + 'v) {
    args.get(index).map_or(&CelNull, |value| value.as_ref())
}

fn truth<'b, 'v>(value: bool) -> Answer<'b, 'v> {
    Ok(CowVal::owned(CelBool::from(value)))
}

fn failure(message: String) -> ExecutionError {
    ExecutionError::FunctionError { function: OURS.to_owned(), message }
}

fn integer(value: &dyn Val) -> Option<i64> {
    value.downcast_ref::<CelInt>().map(|int| *int.inner())
}

fn real(value: &dyn Val) -> Option<f64> {
    (integer(value).map(|int| int as f64))
        .or_else(|| value.downcast_ref::<CelUInt>().map(|uint| *uint.inner() as f64))
        .or_else(|| value.downcast_ref::<CelDouble>().map(|double| *double.inner()))
}

fn items<'a, 'v>(value: &'a (dyn Val + 'v)) -> Result<&'a [Box<dyn Val + 'v>], ExecutionError> {
    let list = value.downcast_ref::<CelList>().map(CelList::inner);
    list.ok_or_else(|| failure(format!("expected a list, found {}", noun(value))))
}

fn is_null(value: &dyn Val) -> bool {
    value.downcast_ref::<CelNull>().is_some()
}

fn noun(value: &dyn Val) -> String {
    match value.get_type().name() {
        "int" | "uint" | "double" => "a number".to_owned(),
        "null_type" => "null".to_owned(),
        other => format!("a {other}"),
    }
}

/// CEL calls `"600" == 600` false, which would let a deny rule miss.
fn equal(left: &dyn Val, right: &dyn Val) -> Result<bool, ExecutionError> {
    let alike = left.get_type() == right.get_type() || real(left).and(real(right)).is_some();
    if alike || is_null(left) || is_null(right) {
        return Ok(left.equals(right));
    }
    let (left, right) = (noun(left), noun(right));
    Err(failure(format!(
        "it compares {left} with {right}; convert one with `double(…)` or `string(…)`"
    )))
}

fn is_in(item: &dyn Val, container: &dyn Val) -> Result<bool, ExecutionError> {
    if let (Some(_), Some(map)) = (container.downcast_ref::<CelMap>(), container.as_container()) {
        return map.contains(item);
    }
    let mut found = Ok(false);
    for element in items(container)? {
        match equal(item, element.as_ref()) {
            Ok(true) => return Ok(true),
            Ok(false) => {}
            unlike => found = unlike,
        }
    }
    found
}

/// A field that is `null` is not there, and `null` has no fields.
fn has(record: &dyn Val, field: &dyn Val) -> Result<bool, ExecutionError> {
    match (record.downcast_ref::<CelMap>(), record.as_indexer()) {
        (Some(_), Some(map)) => Ok(map.get(field).is_ok_and(|value| !is_null(value.as_ref()))),
        _ if is_null(record) => Ok(false),
        _ => Err(failure(format!("`has` needs a map, and found {}", noun(record)))),
    }
}

fn add<'b, 'v>(args: Vec<CowVal<'b, 'v>>) -> Answer<'b, 'v> {
    let (left, right) = (at(&args, 0), at(&args, 1));
    match left.as_adder() {
        Some(sequence) if real(left).is_none() => Ok(sequence.add(right)?.into_owned().into()),
        _ => arithmetic(&args, i64::checked_add, |a, b| a + b),
    }
}

/// Exact on integers for as long as that is possible.
fn arithmetic<'b, 'v>(
    args: &[CowVal<'_, 'v>],
    exact: fn(i64, i64) -> Option<i64>,
    approximate: fn(f64, f64) -> f64,
) -> Answer<'b, 'v> {
    let (left, right) = (at(args, 0), at(args, 1));
    if let Some(result) = integer(left).zip(integer(right)).and_then(|(a, b)| exact(a, b)) {
        return Ok(CowVal::owned(CelInt::from(result)));
    }
    match real(left).zip(real(right)).map(|(a, b)| approximate(a, b)) {
        Some(result) if result.is_finite() => Ok(number(result).into()),
        Some(_) => Err(failure("it divides by zero, or a number is too large".to_owned())),
        None => Err(failure(format!("it does arithmetic on {} and {}", noun(left), noun(right)))),
    }
}

fn sum<'b, 'v>(args: Vec<CowVal<'b, 'v>>) -> Answer<'b, 'v> {
    items(at(&args, 0))?.iter().try_fold(CowVal::owned(CelInt::from(0)), |total, item| {
        arithmetic(&[total, CowVal::Borrowed(item.as_ref())], i64::checked_add, |a, b| a + b)
    })
}

fn from_user(value: &dyn Val, turns: &[Box<dyn Val + '_>]) -> bool {
    let typed = |text: &str| {
        let turns = turns.iter().filter_map(|turn| turn.downcast_ref::<CelString>());
        words::has_text(turns.map(CelString::inner), text)
    };
    if let Some(text) = value.downcast_ref::<CelString>() {
        typed(text.inner())
    } else if let Some(list) = value.downcast_ref::<CelList>().map(CelList::inner) {
        !list.is_empty() && list.iter().all(|item| from_user(item.as_ref(), turns))
    } else if let Some(int) = integer(value) {
        ["", ".0", ".00"].iter().any(|cents| typed(&format!("{int}{cents}")))
    } else {
        real(value).is_some_and(|number| words::spellings(number).any(|text| typed(&text)))
    }
}
