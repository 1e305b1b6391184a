//! Whether all points of a setup come from one secret τ.
//!
//! Each list must step by τ. That is tested for a combination with random weights of 128 bits, after
//! each point has passed its own subgroup check, so a list that does not passes with probability 2^−128.

use ark_ec::{AffineRepr, short_weierstrass::Projective};
use ark_ff::AdditiveGroup;
use proverd_algebra::{Bls12_381, G1, G2, Group, PairingCurve, Point};
use proverd_engine::{InG1, InG2, PointElement, ProgramBuilder, Report, Scalars, Vector};
use rand::Rng;

use super::{
    compressed::{G1_POWER, G2_POWER, LAGRANGE},
    domain::bit_reversed,
    encoding::Fr,
    setup::Setup,
};
use crate::{
    Claim, Host, Refusal, Result,
    claim::{Equation, holds},
    error::refuse,
    points::Layout,
    proving::Awaited,
};

type G1Group = <Bls12_381 as PairingCurve>::G1;
type G2Group = <Bls12_381 as PairingCurve>::G2;

const POINTS_PER_TASK: usize = 128;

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
    if !sums_to_generator || !holds(host, is_tau_times(setup, lower, upper))? {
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
    let g1_powers = decompress::<G1Group, _>(host, &setup.compressed.g1_powers, G1_POWER)?;
    let one = G1::<Bls12_381>::generator();
    let tau = sum::<InG1>(host, lagrange, setup.domain.roots.clone())?;

    let [lower, upper]: [G2<Bls12_381>; 2] = neighbours::<InG2>(host, &g2_powers)?;
    let equation = Equation { pairs: vec![(tau, lower), (-one, upper)], ..Equation::default() };
    if !holds(host, Claim::new::<Bls12_381>(vec![equation]))? {
        refuse!(KeyInvalid, "setup", "the setup's G2 points are not the powers of one secret");
    }
    if let Some(&first) = g1_powers.first() {
        let [lower, upper] = neighbours::<InG1>(host, &g1_powers)?;
        if first != one || !holds(host, is_tau_times(setup, lower, upper))? {
            refuse!(KeyInvalid, "setup", "the setup's monomial points are not the powers of its secret");
        }
    }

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

/// Returns the claim that `upper` is τ times `lower`.
fn is_tau_times(setup: &Setup, lower: G1<Bls12_381>, upper: G1<Bls12_381>) -> Claim {
    setup.opens(upper, Fr::ZERO, Fr::ZERO, lower)
}

fn weights(len: usize) -> Vec<Fr> {
    let mut rng = rand::thread_rng();
    (0..len).map(|_| Fr::from(rng.r#gen::<u128>())).collect()
}

/// Computes one random combination of all powers but the last, and the same of all but the first.
fn neighbours<K: PointElement<Bls12_381>>(host: &Host, powers: &[K::Value]) -> Result<[K::Value; 2]> {
    let weights = weights(powers.len() - 1);
    let lower = sum::<K>(host, &powers[..weights.len()], weights.clone())?;
    let upper = sum::<K>(host, &powers[1..], weights)?;
    Ok([lower, upper])
}

fn sum<K: PointElement<Bls12_381>>(host: &Host, points: &[K::Value], scalars: Vec<Fr>) -> Result<K::Value> {
    let mut program = ProgramBuilder::<Bls12_381>::default();
    let points = program.input::<K>(points.to_vec());
    let scalars = program.input::<Scalars>(scalars);
    let sum = program.msm(points, scalars);
    Ok(Awaited::start(host, program, sum).point(&mut Report::default())?)
}

/// Reads a list of points on all cores. A refusal calls each `name`.
fn decompress<G: Group, const BYTES: usize>(
    host: &Host,
    points: &[[u8; BYTES]],
    name: &str,
) -> Result<Vec<Point<G>>> {
    let read = |index: usize| -> Result<Point<G>, Refusal> {
        Layout::ZCASH.read(&points[index], "setup", format_args!("{name} {index} of the setup"))
    };
    let starts = (0..points.len()).step_by(POINTS_PER_TASK);
    let parts = host.cores.map(&host.cancel, starts, |start| {
        let end = points.len().min(start + POINTS_PER_TASK);
        (start..end).map(read).collect::<Result<Vec<_>, _>>()
    })?;
    Ok(parts.into_iter().collect::<Result<Vec<_>, _>>()?.concat())
}
