//! Reading a setup's lists of points, and testing that a list steps by τ.
//!
//! The test is of a combination with random weights of 128 bits, after each point has passed its own subgroup check.
//! So a list that does not step by τ passes with probability 2^−128.

use ark_ec::AffineRepr;
use proverd_algebra::{Bls12_381, G1, G2, Group, Point};
use proverd_engine::{InG1, PointElement, ProgramBuilder, Report, Scalars};
use rand::Rng;

use super::{compressed::G1_POWER, encoding::Fr};
use crate::{
    Claim, Host, Refusal, Result,
    claim::{Equation, holds},
    error::{refusal, refuse},
    points::{COMPRESSED_G1_BYTES, Layout},
    proving::Awaited,
};

const POINTS_PER_TASK: usize = 128;

/// Decompresses two or more monomial points from the first on, and checks that they are the powers of τ.
pub(super) fn g1_powers(
    host: &Host,
    compressed: &[[u8; COMPRESSED_G1_BYTES]],
    tau_in_g2: G2<Bls12_381>,
) -> Result<Vec<G1<Bls12_381>>> {
    let powers = decompress(host, compressed, G1_POWER)?;
    let [lower, upper] = neighbours::<InG1>(host, &powers)?;
    let steps_by_tau = pair_alike(host, (lower, tau_in_g2), (upper, G2::<Bls12_381>::generator()))?;
    if powers[0] != G1::<Bls12_381>::generator() || !steps_by_tau {
        refuse!(KeyInvalid, "setup", "the setup's monomial points are not the powers of its secret");
    }
    Ok(powers)
}

type Pair = (G1<Bls12_381>, G2<Bls12_381>);

/// Whether two pairs have the same pairing.
pub(super) fn pair_alike(host: &Host, first: Pair, second: Pair) -> Result<bool> {
    let equation = Equation { pairs: vec![first, (-second.0, second.1)], ..Equation::default() };
    Ok(holds(host, Claim::new::<Bls12_381>(vec![equation]))?)
}

/// The refusal of powers of τ in G2 that do not agree.
pub(super) fn not_g2_powers() -> Refusal {
    refusal!(KeyInvalid, "setup", "the setup's G2 points are not the powers of one secret")
}

/// Random scalars of 128 bits.
pub(super) fn weights(len: usize) -> Vec<Fr> {
    let mut rng = rand::thread_rng();
    (0..len).map(|_| Fr::from(rng.r#gen::<u128>())).collect()
}

/// Computes one random combination of all powers but the last, and the same of all but the first.
pub(super) fn neighbours<K: PointElement<Bls12_381>>(
    host: &Host,
    powers: &[K::Value],
) -> Result<[K::Value; 2]> {
    let weights = weights(powers.len() - 1);
    let lower = sum::<K>(host, &powers[..weights.len()], weights.clone())?;
    let upper = sum::<K>(host, &powers[1..], weights)?;
    Ok([lower, upper])
}

/// Σ scalar·point, on the engine.
pub(super) fn sum<K: PointElement<Bls12_381>>(
    host: &Host,
    points: &[K::Value],
    scalars: Vec<Fr>,
) -> Result<K::Value> {
    let mut program = ProgramBuilder::<Bls12_381>::serial(host.has_one_core());
    let points = program.input::<K>(points.to_vec());
    let scalars = program.input::<Scalars>(scalars);
    let sum = program.msm(points, scalars);
    Ok(Awaited::start(host, program, sum).point(&mut Report::default())?)
}

/// Reads a list of points on all cores. A refusal calls each `name`.
pub(super) fn decompress<G: Group, const BYTES: usize>(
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
