//! The 64-bit FNV-1a hash, by which circom names a signal.

const OFFSET_BASIS: u64 = 0xcbf2_9ce4_8422_2325;
const PRIME: u64 = 0x100_0000_01b3;

/// Hashes units that may be wider than the usual bytes, as circom's JavaScript does with UTF-16.
pub(crate) fn fnv1a(units: impl Iterator<Item = u64>) -> u64 {
    units.fold(OFFSET_BASIS, |hash, unit| (hash ^ unit).wrapping_mul(PRIME))
}
