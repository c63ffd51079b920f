//! Where a token lies in the vocabulary's hash table. The build script shares this file.

/// Over twice the number of tokens, so that a search soon meets an empty slot.
pub(super) const COUNT: usize = 1 << SLOT_BITS;
/// The part of a slot that holds a token's rank plus one. The rest is its tag.
pub(super) const RANK: u32 = (1 << 18) - 1;
const SLOT_BITS: u32 = 19;

/// The slots to try for `token`, and a tag that spares comparing it with most others.
pub(super) fn of(token: &[u8]) -> (impl Iterator<Item = usize> + use<>, u32) {
    let mix = |hash: u64, byte: &u8| {
        (hash.rotate_left(9) ^ u64::from(*byte)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    };
    let hash = token.iter().fold(1, mix);
    let first = (hash >> (u64::BITS - SLOT_BITS)) as usize;
    ((first..first + COUNT).map(|place| place % COUNT), (hash >> 8) as u32 & !RANK)
}
