//! What arkworks' keys and proofs share.

use proverd_algebra::{Curve, PairingCurve};

use crate::points::Layout;

/// What a file should be, in the refusal of one that is not.
pub(super) const FORMAT: &str = "in arkworks' binary form";

/// The layout of points. On BLS12-381 arkworks has Zcash's, and not its own.
pub(super) fn layout<E: PairingCurve>(compressed: bool) -> Layout {
    if E::CURVE == Curve::Bls12_381 {
        Layout::FlagsFirst { compressed }
    } else {
        Layout::FlagsLast { compressed }
    }
}
