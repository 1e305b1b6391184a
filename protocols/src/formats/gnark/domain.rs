//! The FFT domain with which a Groth16 proving key starts: its size n in 64 bits, and then 1/n, its root of unity, the
//! shift of gnark's coset, and the inverses of those two.

use proverd_algebra::{Curve, PairingCurve, PrimeLimbs, with_curve};

use super::values::SCALAR_BYTES;

/// What `WriteDump` puts before the domain on a little-endian machine.
pub(super) const DUMP_MARKER: [u8; 8] = 0xdead_beef_u64.to_le_bytes();
/// The length of a domain.
pub(super) const DOMAIN_BYTES: usize = 8 + 5 * SCALAR_BYTES;

/// The rows of a proving key.
pub(super) struct Domain<F> {
    pub size: u64,
    /// The root of unity whose powers are the rows.
    pub root: F,
}

impl<F: PrimeLimbs> Domain<F> {
    /// Reads the domain at the start of `bytes`, if they have one over this field.
    ///
    /// The inverses tell it from other bytes, even from a PLONK key, which starts with the same three numbers.
    pub fn read(bytes: &[u8]) -> Option<Self> {
        let (size, rest) = bytes.get(..DOMAIN_BYTES)?.split_first_chunk()?;
        let size = u64::from_be_bytes(*size);
        let mut scalars = rest.chunks(SCALAR_BYTES).map(F::from_be);
        let inverse_size = scalars.next()??;
        let root = scalars.next()??;
        let inverse_root = scalars.next()??;
        let has_inverses = F::from(size) * inverse_size == F::ONE && root * inverse_root == F::ONE;
        (size.is_power_of_two() && has_inverses).then_some(Self { size, root })
    }
}

/// The curve of the proving key that starts with these bytes, if they start one.
pub(super) fn curve_of_proving_key(bytes: &[u8]) -> Option<Curve> {
    let bytes = bytes.strip_prefix(&DUMP_MARKER).unwrap_or(bytes);
    let has_domain =
        |curve: &Curve| with_curve!(*curve, E => Domain::<<E as PairingCurve>::Fr>::read(bytes).is_some());
    Curve::ALL.into_iter().find(has_domain)
}

/// Whether a Groth16 proving key, on any curve, starts with these bytes.
pub(crate) fn starts_as_proving_key(bytes: &[u8]) -> bool {
    curve_of_proving_key(bytes).is_some()
}
