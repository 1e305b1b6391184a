//! What verifying needs of a setup, which is τ in G2, and openings as claims.

use std::sync::Arc;

use ark_ec::AffineRepr;
use ark_ff::Field;
use proverd_algebra::{Bls12_381, G1, G2, PairingCurve};
use proverd_engine::Vector;

use super::{Fr, challenge, domain::Domain, read_point, read_scalar, setup_instead_of_key};
use crate::{
    Claim, KeyInfo, ProofData, Refusal, Result, Source, System, Verifier, Weakness,
    claim::{Anchor, Anchored, Equation},
    error::refuse,
    formats::{
        eip4844::{G2_POWER, SetupFile},
        points::Layout,
    },
    weakness::Guessable,
};

pub struct Setup {
    pub(super) file: SetupFile,
    pub(super) domain: Domain,
    /// G2's generator, with G1's as its base.
    one: Arc<Anchor<Bls12_381>>,
    minus_tau: Arc<Anchor<Bls12_381>>,
}

#[derive(Clone, Copy)]
pub struct Opening<'a> {
    pub commitment: &'a [u8],
    pub statement: Statement<'a>,
    pub proof: &'a [u8],
}

#[derive(Clone, Copy)]
pub enum Statement<'a> {
    /// The committed polynomial is y at z.
    Evaluation { z: &'a [u8], y: &'a [u8] },
    /// The commitment is this blob's.
    Blob(&'a [u8]),
}

impl Setup {
    pub(crate) fn key_info(source: &dyn Source) -> Result<KeyInfo> {
        let domain_size = SetupFile::read(source)?.lagrange.len() as u32;
        Ok(KeyInfo { domain_size, ..KeyInfo::verifying(System::Kzg, Bls12_381::CURVE, 0) })
    }

    /// Checks the file's layout, and decompresses two points.
    pub fn open(source: &dyn Source) -> Result<Self> {
        let (file, generator) = (SetupFile::read(source)?, G2::<Bls12_381>::generator());
        let power = |index: usize| -> Result<G2<Bls12_381>, Refusal> {
            Layout::ZCASH.read(
                &file.g2_powers[index],
                "setup",
                format_args!("{G2_POWER} {index} of the setup"),
            )
        };
        let (first, tau) = (power(0)?, power(1)?);
        if first != generator {
            refuse!(KeyInvalid, "setup", "the setup's first G2 point is not the generator");
        } else if tau.is_zero() || tau.x == generator.x {
            refuse!(
                KeyInvalid,
                "setup",
                "the setup's secret is 0, 1 or -1, so anyone could forge its proofs"
            );
        }
        Ok(Self {
            domain: Domain::new(file.lagrange.len()),
            file,
            one: Anchor::new(generator, Vector::new(vec![G1::<Bls12_381>::generator()])),
            minus_tau: Anchor::bare(-tau),
        })
    }

    /// Checks all but the pairings.
    pub fn claim_of(&self, opening: Opening) -> Result<Claim, Refusal> {
        let commitment = read_point(opening.commitment, "commitment")?;
        let (z, y) = match opening.statement {
            Statement::Evaluation { z, y } => (read_scalar(z, "z")?, read_scalar(y, "y")?),
            Statement::Blob(bytes) => {
                let (blob, z) = (self.domain.read_blob(bytes)?, challenge(bytes, opening.commitment));
                (z, self.domain.evaluate(&blob, z))
            }
        };
        Ok(self.opens(commitment, z, y, read_point(opening.proof, "proof")?))
    }

    /// That commitment − y = (τ − z)·proof. With z moved to G1, all claims share their two G2 points.
    pub(super) fn opens(&self, commitment: G1<Bls12_381>, z: Fr, y: Fr, proof: G1<Bls12_381>) -> Claim {
        let points = vec![(commitment, Fr::ONE), (proof, z)];
        let anchored = vec![
            Anchored { anchor: self.one.clone(), scalars: vec![-y], points },
            Anchored::point(&self.minus_tau, proof),
        ];
        Claim::new(vec![Equation { anchored, ..Equation::default() }])
    }
}

impl Verifier for Setup {
    fn weakness(&self) -> Option<Weakness> {
        Guessable::multiples_of(self.one.point())
            .contains(self.minus_tau.point())
            .then_some(Weakness::KnownTau)
    }

    /// Two compressed points and one and a half scalars for each root, and the lines of two G2 points.
    fn resident_bytes(&self) -> u64 {
        (self.domain.roots.len() * (2 * 48 + 48) + self.file.g2_powers.len() * 96 + (64 << 10)) as u64
    }

    fn claim(&self, _: &ProofData) -> Result<Claim, Refusal> {
        Err(setup_instead_of_key())
    }

    fn export(&self) -> Vec<u8> {
        self.file.to_text().into_bytes()
    }

    fn as_setup(self: Arc<Self>) -> Option<Arc<Setup>> {
        Some(self)
    }
}
