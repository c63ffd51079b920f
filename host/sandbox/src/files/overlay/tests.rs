//! Bounds on host memory that a guest reaches only by going around its C library, or at length.

use wasmtime_wasi::p2::bindings::filesystem::types::ErrorCode;

use super::*;
use crate::NoAccess;
use crate::files::fault::Fault;
use crate::files::stage::MAX_SIGHTINGS;

/// Only `/tmp` exists.
fn scratch() -> Files {
    Files::new(None, Arc::new(NoAccess), &Limits::default(), false, Some(crate::files::SCRATCH))
}

async fn create(files: &mut Files, text: &str) -> Handle {
    let how = Opening { read: true, write: true, create: true, ..Opening::default() };
    files.open(Target { base: &GuestPath::root(), text, follow: true }, how).await.unwrap()
}

#[tokio::test]
async fn extreme_lengths_and_offsets_are_clamped_or_refused() {
    let Handle::File(file) = create(&mut scratch(), "tmp/a").await else { unreachable!() };
    file.set_size(3 << 20).unwrap();
    assert_eq!(file.read(0, u64::MAX).unwrap().len(), 1 << 20);
    assert!(file.read(u64::MAX, u64::MAX).unwrap().is_empty());
    assert!(matches!(file.write(u64::MAX, b"xx"), Err(Fault::Refused(.., ErrorCode::Quota))));
    assert!(matches!(file.set_size(u64::MAX), Err(Fault::Refused(.., ErrorCode::Quota))));
    assert_eq!(file.inode.size(), 3 << 20);
}

#[tokio::test]
async fn open_listings_share_one_budget() {
    let (mut files, name) = (scratch(), "n".repeat(250));
    let mut folder = GuestPath::parse("tmp").unwrap();
    for _ in 0..15 {
        files.create_folder(Target { base: &folder, text: &name, follow: false }).unwrap();
        folder = folder.join(&name).unwrap();
    }
    for number in 0..500 {
        create(&mut files, &format!("{folder}/{number}")).await;
    }
    // Each takes a little under 2 MiB.
    let mut open: Vec<_> = std::iter::from_fn(|| files.list(&folder).ok()).collect();
    assert_eq!(open.len(), 34);
    open.pop();
    assert_eq!(files.list(&folder).unwrap().count(), 500);
}

#[test]
fn a_path_first_seen_past_the_limit_cannot_be_changed() {
    let path = |number: usize| GuestPath::parse(&number.to_string()).unwrap();
    let mut first_seen = FirstSeen::default();
    (0..=MAX_SIGHTINGS).for_each(|number| first_seen.note(&path(number), None));
    assert!(first_seen.has_room_for(&path(0)) && first_seen.agree(&path(0), None));
    let late = path(MAX_SIGHTINGS);
    assert!(!first_seen.has_room_for(&late) && !first_seen.agree(&late, None));
}
