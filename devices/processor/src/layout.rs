//! How values lie in the device's memory. Field elements stay in the host's Montgomery form, little-endian.

use proverd_algebra::PrimeLimbs;

use crate::{compiler::plan::FP12_ENTRIES, isa::BEAT_BYTES};

/// The size of a scalar, on every curve.
pub const SCALAR_BYTES: u64 = 32;
/// The size of an entry of the pairing engine's global bank: a beat for each part of an element of Fp2.
pub const ENTRY_BYTES: u64 = 2 * BEAT_BYTES;
/// The size of an element of Fp12, as the pairing engine stores it.
pub const FQ12_BYTES: u64 = FP12_ENTRIES as u64 * ENTRY_BYTES;
/// The room for one core's sum of an MSM: projective coordinates of G2, with a beat for each part.
///
/// Each core's sum follows that of the core before.
pub const SUM_BYTES: u64 = 6 * BEAT_BYTES;

/// Appends a field element.
pub fn put_element<F: PrimeLimbs>(bytes: &mut Vec<u8>, value: &F) {
    bytes.extend(value.montgomery_form().as_ref().iter().flat_map(|limb| limb.to_le_bytes()));
}

/// Appends zeros up to the end of the current beat.
pub fn pad_to_beat(bytes: &mut Vec<u8>) {
    let len = bytes.len().next_multiple_of(BEAT_BYTES as usize);
    bytes.resize(len, 0);
}
