//! Whether all points of a setup come from one secret τ.

use ark_ec::{AffineRepr, short_weierstrass::Projective};
use proverd_algebra::{Bls12_381, G1, G2, Group, PairingCurve, Point};
use proverd_engine::{InG1, InG2, Vector};

use super::{
    compressed::{G2_POWER, LAGRANGE},
    domain::bit_reversed,
    powers::{self, decompress, neighbours, not_g2_powers, pair_alike, sum, weights},
    setup::Setup,
};
use crate::{Host, Result, error::refuse};

type G1Group = <Bls12_381 as PairingCurve>::G1;
type G2Group = <Bls12_381 as PairingCurve>::G2;

/// Decompresses and checks the Lagrange points, and returns them in a blob's order.
pub(super) fn lagrange_points(host: &Host, setup: &Setup) -> Result<Vector<Bls12_381, InG1>> {
    let points = decompress::<G1Group, _>(host, &setup.compressed.lagrange, LAGRANGE)?;
    let points = bit_reversed(&points);
    if points.iter().any(AffineRepr::is_zero) {
        refuse!(
            KeyInvalid,
            "setup",
            "the setup has a Lagrange point at infinity, as only a known secret gives"
        );
    }
    // For a random p that leaves room for one more degree, X·p must commit to τ times what p does. That
    // fixes the points up to a common factor, which their sum then fixes.
    let mut p = weights(points.len());
    setup.domain.lower_degree(&mut p, 0);
    let x_times_p = p.iter().zip(&setup.domain.roots).map(|(&value, root)| value * root).collect();
    let lower = sum::<InG1>(host, &points, p)?;
    let upper = sum::<InG1>(host, &points, x_times_p)?;
    let sums_to_generator = points.iter().sum::<Projective<G1Group>>() == G1::<Bls12_381>::generator();
    let steps_by_tau = pair_alike(host, (lower, setup.tau_in_g2()), (upper, G2::<Bls12_381>::generator()))?;
    if !sums_to_generator || !steps_by_tau {
        refuse!(
            KeyInvalid,
            "setup",
            "the setup's first G1 points are not the Lagrange points of its G2 points' secret; \
             they are of another setup, in another order, or in monomial form"
        );
    }
    Ok(Vector::new(points))
}

/// Checks the powers of τ in both groups, and that τ cannot be guessed.
pub(super) fn check_powers(host: &Host, setup: &Setup, lagrange: &[G1<Bls12_381>]) -> Result<()> {
    let g2_powers = decompress::<G2Group, _>(host, &setup.compressed.g2_powers, G2_POWER)?;
    let one = G1::<Bls12_381>::generator();
    let tau = sum::<InG1>(host, lagrange, setup.domain.roots.clone())?;

    let [lower, upper]: [G2<Bls12_381>; 2] = neighbours::<InG2>(host, &g2_powers)?;
    if !pair_alike(host, (tau, lower), (one, upper))? {
        return Err(not_g2_powers().into());
    }
    let g1_powers = match &setup.compressed.g1_powers[..] {
        [] => Vec::new(),
        compressed => powers::g1_powers(host, compressed, setup.tau_in_g2())?,
    };

    if setup.weakness().is_some() || repeats(&g1_powers) || repeats(&g2_powers) {
        refuse!(
            KeyInvalid,
            "setup",
            "the setup's secret is a small number or a root of unity, so anyone could forge its proofs"
        );
    }
    Ok(())
}

/// Whether a later power is the first or its negative.
fn repeats<G: Group>(powers: &[Point<G>]) -> bool {
    powers.iter().skip(1).any(|power| power.x == powers[0].x)
}
