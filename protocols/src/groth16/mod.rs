//! Groth16 (Groth, "On the Size of Pairing-based Non-interactive Arguments", 2016), with the
//! quadratic arithmetic programs of snarkjs and arkworks.

pub(crate) mod arkworks;
mod blind;
mod commitments;
mod constraints;
mod matrices;
mod prove;
mod setup;
mod verify;

use proverd_algebra::{G1, G2, PairingCurve};
use proverd_engine::Domain;

pub(crate) use commitments::CommitmentKeys;
pub use commitments::Commitments;
pub(crate) use matrices::MatricesBuilder;
pub use prove::ProvingKey;
pub use setup::setup;
pub(crate) use verify::GnarkOptions;
pub use verify::VerifyingKey;

use crate::proving::root_of_unity;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Proof<E: PairingCurve> {
    pub a: G1<E>,
    pub b: G2<E>,
    pub c: G1<E>,
}

/// The domain of the rows, and its odd coset.
pub(crate) fn domains<E: PairingCurve>(size: u32) -> (Domain<E>, Domain<E>) {
    let root = |size: u32| root_of_unity::<E::Fr>(size.into());
    let domains =
        Domain::plain(size.ilog2(), root(size)).zip(Domain::odd_coset(size.ilog2(), root(2 * size)));
    domains.expect("5 is not a square in snarkjs's fields, and the size is within the limit")
}
