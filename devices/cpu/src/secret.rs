//! The operators that take constant time. On BLS12-381 they are blst's.

use proverd_algebra::{Group, PairingCurve, bls12_381, jubjub};
use proverd_engine::{Cancelled, Data, Kind};

use crate::context::Context;

/// blst shares the squarings of a Miller loop among this many pairs.
const PAIRS_PER_TASK: usize = 16;

/// Each point times its scalar, in G1, G2 or Jubjub.
pub(crate) fn mul<E: PairingCurve>(
    context: &Context,
    kind: Kind,
    points: &Data,
    scalars: &Data,
) -> Result<Data, Cancelled> {
    match kind {
        Kind::G1 => mul_each(context, points, scalars, E::G1::mul_secret),
        Kind::G2 => mul_each(context, points, scalars, E::G2::mul_secret),
        _ => mul_each(context, points, scalars, jubjub::mul_secret),
    }
}

fn mul_each<Point: Send + Sync + 'static, Scalar: Sync + 'static>(
    context: &Context,
    points: &Data,
    scalars: &Data,
    mul: fn(&Point, &Scalar) -> Point,
) -> Result<Data, Cancelled> {
    let terms = points.values().iter().zip(scalars.values());
    context.cores.map(&context.cancel, terms, |(point, scalar)| mul(point, scalar)).map(Data::new)
}

/// The product of the pairings, in GT.
pub(crate) fn pairing(context: &Context, g1: &Data, g2: &Data) -> Result<Data, Cancelled> {
    let tasks = g1.values().chunks(PAIRS_PER_TASK).zip(g2.values().chunks(PAIRS_PER_TASK));
    let factors =
        context.cores.map(&context.cancel, tasks, |(g1, g2)| bls12_381::miller_loop_secret(g1, g2))?;
    Ok(Data::new(vec![bls12_381::final_exponentiation_secret(&factors)]))
}

/// Maps each element of the first buffer to G1, with its partner in the second buffer if there is one.
pub(crate) fn map_to_g1(context: &Context, elements: &[Data]) -> Result<Data, Cancelled> {
    let map = |(index, first)| {
        let second = elements.get(1).map(|buffer| &buffer.values()[index]);
        bls12_381::map_to_g1(first, second)
    };
    context.cores.map(&context.cancel, elements[0].values().iter().enumerate(), map).map(Data::new)
}
