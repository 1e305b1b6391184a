//! What verifying needs of a setup, which is τ in G2, and openings as claims.

use std::sync::Arc;

use ark_ec::AffineRepr;
use ark_ff::Field;
use proverd_algebra::{Bls12_381, Curve, G1, G2};
use proverd_engine::Vector;

use super::{
    compressed::{CompressedSetup, G2_POWER},
    domain::Domain,
    encoding::{Fr, challenge, read_point, read_scalar},
};
use crate::{
    Claim, KeySizes, Refusal, Result, Weakness,
    claim::{Anchor, Anchored, Equation},
    error::refuse,
    key_sizes::{FIXED_BYTES, SCALAR_BYTES},
    points::Layout,
    weakness::Guessable,
};

/// What an open setup holds for each root of its domain: two compressed points, and one and a half scalars.
const BYTES_PER_ROOT: u64 = 2 * 48 + 48;
const COMPRESSED_G2_BYTES: u64 = 96;
/// Room for the Miller lines of two G2 points.
const LINE_BYTES: u64 = 64 << 10;

/// The size of a setup, from which follows what it takes to commit and to prove with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SetupInfo {
    /// The number of Lagrange points, and so of the scalars in a blob.
    pub domain_size: u32,
}

impl SetupInfo {
    /// The curve of every setup.
    pub const CURVE: Curve = Curve::Bls12_381;

    /// Measures a setup, and decompresses no point.
    pub(crate) fn of(setup: &CompressedSetup) -> Self {
        Self { domain_size: setup.lagrange.len() as u32 }
    }

    /// An upper estimate of the memory of the Lagrange points, and of the open setup that they keep alive.
    pub(crate) fn resident_bytes(self) -> u64 {
        let sizes = self.sizes();
        sizes.rows * (sizes.g1_bytes() + BYTES_PER_ROOT) + FIXED_BYTES
    }

    /// An upper estimate of the memory of a blob and its quotient, or of the points that are being checked.
    pub(crate) fn working_bytes(self, cores: usize) -> u64 {
        let sizes = self.sizes();
        let bytes_per_row = 5 * SCALAR_BYTES + 4 * sizes.g1_bytes();
        sizes.working_bytes(sizes.rows * bytes_per_row, cores)
    }

    fn sizes(self) -> KeySizes {
        KeySizes { curve: Self::CURVE, wires: 0, rows: self.domain_size.into(), coefficients: 0 }
    }
}

/// A trusted setup that is ready to verify openings. Most of its points are still compressed.
pub struct Setup {
    pub(super) compressed: CompressedSetup,
    pub(super) domain: Domain,
    /// G2's generator, with G1's as its base.
    one: Arc<Anchor<Bls12_381>>,
    minus_tau: Arc<Anchor<Bls12_381>>,
}

/// A statement about a commitment and its proof, as bytes that have not been checked.
#[derive(Clone, Copy)]
pub struct Opening<'a> {
    /// A compressed point of G1.
    pub commitment: &'a [u8],
    /// What the proof is to show.
    pub statement: Statement<'a>,
    /// A compressed point of G1.
    pub proof: &'a [u8],
}

/// What an opening says of its commitment.
#[derive(Clone, Copy)]
pub enum Statement<'a> {
    /// The committed polynomial is y at z.
    Evaluation { z: &'a [u8], y: &'a [u8] },
    /// The commitment is this blob's.
    Blob(&'a [u8]),
}

impl Setup {
    /// Decompresses and checks the two points that verifying needs.
    pub fn new(compressed: CompressedSetup) -> Result<Self> {
        let power = |index: usize| -> Result<G2<Bls12_381>, Refusal> {
            Layout::ZCASH.read(
                &compressed.g2_powers[index],
                "setup",
                format_args!("{G2_POWER} {index} of the setup"),
            )
        };
        let first = power(0)?;
        let tau = power(1)?;
        let generator = G2::<Bls12_381>::generator();
        if first != generator {
            refuse!(KeyInvalid, "setup", "the setup's first G2 point is not the generator");
        }
        if tau.is_zero() || tau.x == generator.x {
            refuse!(
                KeyInvalid,
                "setup",
                "the setup's secret is 0, 1 or -1, so anyone could forge its proofs"
            );
        }
        Ok(Self {
            domain: Domain::new(compressed.lagrange.len()),
            compressed,
            one: Anchor::new(generator, Vector::new(vec![G1::<Bls12_381>::generator()])),
            minus_tau: Anchor::bare(-tau),
        })
    }

    /// Reads an opening and checks all but its pairings, which the claim holds.
    pub fn claim_of(&self, opening: Opening) -> Result<Claim, Refusal> {
        let commitment = read_point(opening.commitment, "commitment")?;
        let (z, y) = match opening.statement {
            Statement::Evaluation { z, y } => (read_scalar(z, "z")?, read_scalar(y, "y")?),
            Statement::Blob(bytes) => {
                let blob = self.domain.read_blob(bytes)?;
                let z = challenge(bytes, opening.commitment);
                (z, self.domain.evaluate(&blob, z))
            }
        };
        let proof = read_point(opening.proof, "proof")?;
        Ok(self.opens(commitment, z, y, proof))
    }

    /// The claim that commitment − y = (τ − z)·proof. With z moved to G1, all claims share their two G2 points.
    pub(super) fn opens(&self, commitment: G1<Bls12_381>, z: Fr, y: Fr, proof: G1<Bls12_381>) -> Claim {
        let points = vec![(commitment, Fr::ONE), (proof, z)];
        let anchored = vec![
            Anchored { anchor: self.one.clone(), scalars: vec![-y], points },
            Anchored::point(&self.minus_tau, proof),
        ];
        Claim::new(vec![Equation { anchored, ..Equation::default() }])
    }

    /// Why anyone can forge this setup's proofs, if that shows. Finding out takes some milliseconds.
    pub fn weakness(&self) -> Option<Weakness> {
        let guessable = Guessable::multiples_of(self.one.point());
        guessable.contains(self.minus_tau.point()).then_some(Weakness::KnownTau)
    }

    /// An upper estimate of the setup's memory, with what the CPU attaches to it.
    pub fn resident_bytes(&self) -> u64 {
        let roots = self.domain.roots.len() as u64;
        let g2_powers = self.compressed.g2_powers.len() as u64;
        roots * BYTES_PER_ROOT + g2_powers * COMPRESSED_G2_BYTES + LINE_BYTES
    }

    /// All the points, as they were given.
    pub fn compressed(&self) -> &CompressedSetup {
        &self.compressed
    }
}
