//! From the unblinded proof, which is as secret as the witness, to one that reveals nothing.
//! docs/groth16.md gives the argument.

use proverd_algebra::{G1, G2, PairingCurve, Secret, mul_secret};
use zeroize::Zeroizing;

use super::proof::Proof;

/// Re-randomises a proof to (A/r1, r1·B + r1·r2·δ, C + r2·A). A must not be infinity.
pub(super) fn rerandomise<E: PairingCurve>(
    proof: &Proof<E>,
    delta: G2<E>,
    r1: &E::Fr,
    r2: &E::Fr,
) -> Proof<E> {
    let inverse = Zeroizing::new([Secret(*r1).invert().0]);
    let both = Zeroizing::new([*r1, *r2]);
    Proof {
        a: mul_secret(&[(proof.a, &*inverse)]),
        b: mul_secret(&[(proof.b, &both[..1]), (delta, &*both)]),
        c: mul_secret(&[(proof.c, &[]), (proof.a, &both[1..])]),
    }
}

/// The paper's blinding, (A + r·δ, B + s·δ, C + s·A + r·B + r·s·δ), which needs B in G1 too.
pub(super) fn classical<E: PairingCurve>(
    proof: &Proof<E>,
    b_g1: G1<E>,
    delta_g1: G1<E>,
    delta: G2<E>,
    r: &E::Fr,
    s: &E::Fr,
) -> Proof<E> {
    let both = Zeroizing::new([*r, *s]);
    let (r, s) = both.split_at(1);
    Proof {
        a: mul_secret(&[(proof.a, &[]), (delta_g1, r)]),
        b: mul_secret(&[(proof.b, &[]), (delta, s)]),
        c: mul_secret(&[(proof.c, &[]), (proof.a, s), (b_g1, r), (delta_g1, &*both)]),
    }
}
