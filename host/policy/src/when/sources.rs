//! `sources(value)`: the places in earlier results that hold exactly this value.
//!
//! Only a whole string or number of a JSON result counts. An address inside the text of a mail is
//! therefore from nowhere, while the one in a contact's `email` is from that field.

use std::collections::HashMap;

use cel::common::types::{CelList, CelMap, CelMapKey, CelNull, CelString};
use cel::common::value::Val;

/// The variable that `sources` gets as a second argument: a list of calls, each with its result.
pub(super) const RESULTS: &str = "@results";

/// The most places that are given for one value, since each holds a copy of its record.
const MAX_SOURCES: usize = 1000;

type Boxed<'v> = Box<dyn Val + 'v>;
type Fields<'v> = HashMap<CelMapKey<'v>, Boxed<'v>>;

/// A place in a result: the nearest field above it, and the object that has that field.
#[derive(Clone, Copy)]
struct Place<'a, 'v> {
    field: Option<&'a CelMapKey<'v>>,
    record: Option<&'a Fields<'v>>,
}

/// Each of `results` is a pair of a call and its output.
pub(super) fn find<'v>(
    value: &(dyn Val + 'v),
    results: &[Boxed<'v>],
) -> Result<CelList<'v>, String> {
    if value.downcast_ref::<CelList>().is_some() || value.downcast_ref::<CelMap>().is_some() {
        return Err("`sources` takes one string or number; for a list, use `all`".to_owned());
    }
    let mut sources: Vec<Boxed<'v>> = Vec::new();
    for result in results.iter().filter(|_| value.downcast_ref::<CelNull>().is_none()) {
        let Some([call, output]) = result.downcast_ref::<CelList>().map(CelList::inner) else {
            continue;
        };
        let (Some(call), mut places) = (call.downcast_ref::<CelMap>(), Vec::new()) else {
            continue;
        };
        search(value, output.as_ref(), Place { field: None, record: None }, &mut places);
        if sources.len() + places.len() > MAX_SOURCES {
            return Err(format!("a value has more than {MAX_SOURCES} sources"));
        }
        sources.extend(places.into_iter().map(|place| source(call.inner(), place)));
    }
    Ok(CelList::from(sources))
}

/// The limit on the nesting of JSON bounds this recursion.
fn search<'a, 'v>(
    value: &(dyn Val + 'v),
    within: &'a (dyn Val + 'v),
    place: Place<'a, 'v>,
    found: &mut Vec<Place<'a, 'v>>,
) {
    if let Some(record) = within.downcast_ref::<CelMap>().map(CelMap::inner) {
        for (field, inner) in record {
            search(
                value,
                inner.as_ref(),
                Place { field: Some(field), record: Some(record) },
                found,
            );
        }
    } else if let Some(items) = within.downcast_ref::<CelList>().map(CelList::inner) {
        items.iter().for_each(|item| search(value, item.as_ref(), place, found));
    } else if within.get_type() == value.get_type() && within.equals(value) {
        found.push(place);
    }
}

fn source<'v>(call: &Fields<'v>, place: Place<'_, 'v>) -> Boxed<'v> {
    let copy = |fields: &Fields<'v>| -> Fields<'v> {
        fields.iter().map(|(key, value)| (key.clone(), value.clone_as_boxed())).collect()
    };
    let field: Boxed<'v> = place
        .field
        .map_or_else(|| Box::new(CelString::from("")) as _, |key| key.inner().clone_as_boxed());
    let record = CelMap::from(place.record.map(copy).unwrap_or_default());
    let mut source = copy(call);
    source.extend([("field".into(), field), ("record".into(), Box::new(record) as _)]);
    Box::new(CelMap::from(source))
}
