//! Commitments and proofs, which are each one MSM over the resident Lagrange points.

use std::sync::Arc;

use proverd_algebra::{Bls12_381, G1};
use proverd_engine::{EngineError, Finding, InG1, ProgramBuilder, Ran, Report, Scalars, Trust, Vector};

use super::{
    cells::{self, Cell},
    consistency,
    encoding::{Fr, challenge, read_point, read_scalar},
    known_points::KnownPoints,
    setup::{Opening, Setup, Statement},
};
use crate::{
    Host, Result, claim,
    error::refuse,
    points::{Layout, big_endian},
    proving::{Awaited, retry_on_bad_device},
};

/// A setup with its Lagrange points loaded, which commits to blobs and opens them.
pub struct Committer {
    setup: Arc<Setup>,
    /// The Lagrange points, in a blob's order.
    lagrange: Vector<Bls12_381, InG1>,
}

/// An opening that has been verified.
#[derive(Debug)]
pub struct Opened {
    /// The blob's commitment, compressed.
    pub commitment: Vec<u8>,
    /// The point at which it is opened, in big-endian.
    pub z: Vec<u8>,
    /// The polynomial's value at z, in big-endian.
    pub y: Vec<u8>,
    /// The commitment to the quotient, compressed.
    pub proof: Vec<u8>,
    /// Which device ran which operator.
    pub ran: Ran,
}

/// A blob that has been put together from cells.
#[derive(Debug)]
pub struct Recovered {
    /// Its big-endian values.
    pub blob: Vec<u8>,
    /// Its commitment, compressed.
    pub commitment: Vec<u8>,
    /// Which device ran which operator of the commitment.
    pub ran: Ran,
}

impl Committer {
    /// Decompresses the Lagrange points, and checks that they are those of the setup's τ.
    pub fn load(host: &Host, setup: Arc<Setup>) -> Result<Self> {
        let lagrange = consistency::lagrange_points(&host.on_cpu(), &setup)?;
        Ok(Self { setup, lagrange })
    }

    /// Checks the parts of the setup that no call uses, so that what is exported can be trusted.
    pub fn validate(&self, host: &Host) -> Result<()> {
        consistency::check_powers(&host.on_cpu(), &self.setup, &self.lagrange)
    }

    /// Commits to the polynomial with these values, on the engine.
    fn sum(&self, host: &Host, values: Vec<Fr>, report: &mut Report) -> Result<G1<Bls12_381>, EngineError> {
        let mut program = ProgramBuilder::<Bls12_381>::default().needing(Trust::TRUSTED);
        let bases = program.resident(&self.lagrange);
        let scalars = program.input::<Scalars>(values);
        let sum = program.msm(bases, scalars);
        Awaited::start(host, program, sum).point(report)
    }

    /// Returns the compressed commitment to a blob.
    pub fn commit(&self, host: &Host, blob: &[u8]) -> Result<(Vec<u8>, Ran)> {
        let values = self.setup.domain.read_blob(blob)?.values();
        let mut report = Report::default();
        let commitment = self.sum(host, values, &mut report)?;
        Ok((Layout::ZCASH.write(&commitment), report.ran))
    }

    /// Recovers a blob from half of its cells or more. Refuses cells that do not give `expected` as its commitment.
    pub fn recover(&self, host: &Host, cells: &[Cell], expected: Option<&[u8]>) -> Result<Recovered> {
        expected.map(|commitment| read_point(commitment, "commitment")).transpose()?;
        let blob = cells::recover(host, self.setup.geometry()?, cells)?;
        let (commitment, ran) = self.commit(host, &blob)?;
        if expected.is_some_and(|expected| expected != commitment) {
            refuse!(
                InputMismatch,
                "cells",
                "the cells do not give the blob of their commitment; verify them with their proofs to find the wrong one"
            );
        }
        Ok(Recovered { blob, commitment, ran })
    }

    /// Opens at `z`, or else at the blob's challenge. The commitment is computed unless it is given.
    pub fn open(
        &self,
        host: &Host,
        blob: &[u8],
        z: Option<&[u8]>,
        commitment: Option<&[u8]>,
    ) -> Result<Opened> {
        let z = z.map(|z| read_scalar(z, "z")).transpose()?;
        let given = commitment.map(|commitment| read_point(commitment, "commitment")).transpose()?;
        retry_on_bad_device(|| {
            let mut report = Report::default();
            let opened = self.unchecked_opening(host, blob, z, given, &mut report)?;
            if self.holds(host, &opened)? {
                return Ok(Some(opened));
            }
            let findings = host.audit(&report)?;
            if findings.contains(&Finding::Wrong) {
                return Ok(None);
            }
            if given.is_some() {
                refuse!(
                    InputMismatch,
                    "commitment",
                    "the commitment is not that of this blob under this setup; leave it out to have it computed"
                );
            }
            Err(EngineError::Fault("the opening of a blob failed its check".into()).into())
        })
    }

    fn unchecked_opening(
        &self,
        host: &Host,
        bytes: &[u8],
        z: Option<Fr>,
        commitment: Option<G1<Bls12_381>>,
        report: &mut Report,
    ) -> Result<Opened> {
        let domain = &self.setup.domain;
        let blob = domain.read_blob(bytes)?;
        let values = blob.values();
        let commitment = match commitment {
            Some(given) => given,
            None => self.sum(host, values.clone(), report)?,
        };
        let commitment = Layout::ZCASH.write(&commitment);
        let z = z.unwrap_or_else(|| challenge(bytes, &commitment));
        let y = domain.evaluate(&blob, z);
        let proof = self.sum(host, domain.quotient(&values, z, y), report)?;
        let proof = Layout::ZCASH.write(&proof);
        Ok(Opened { commitment, z: big_endian(&z), y: big_endian(&y), proof, ran: report.ran.clone() })
    }

    /// Verifies, on the CPU, the very bytes that would be released.
    fn holds(&self, host: &Host, Opened { commitment, z, y, proof, .. }: &Opened) -> Result<bool> {
        let opening = Opening { commitment, statement: Statement::Evaluation { z, y, proof } };
        let Ok(claim) = self.setup.claim_of(host, opening, &KnownPoints::default()) else { return Ok(false) };
        Ok(claim::holds(&host.on_cpu(), claim)?)
    }
}
