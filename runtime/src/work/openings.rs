//! Verifying KZG openings, in the same batches as other checks.

use std::{
    ops::Range,
    sync::{Arc, OnceLock},
};

use bytes::Bytes;
use futures::future::join_all;
use proverd_engine::{Cancelled, DeviceKind};
use proverd_protocols::{
    Claim, Host, Refusal,
    kzg::{self, KnownPoints, Setup, Statement},
};
use proverd_scheduler::Sender;

use super::blobs::{Cell, setup_of};
use crate::{
    checks::{Check, PendingVerdict, Verdict, check_batch_size},
    circuit::Circuit,
    error::Result,
    outcomes::CheckKind,
    runtime::Runtime,
};

/// Hashing and evaluating a blob takes about as long as an ordinary proof's share of a batch.
const BLOB_COST: usize = 2;
/// Within one opening, this many proofs of cells take about as long as the share of a proof on their curve.
const CELLS_PER_COST: usize = 8;
/// The openings of a request whose points are decompressed together. They fill the lanes several times.
const OPENINGS_PER_GROUP: usize = 64;

/// What an opening says about its commitment.
pub enum OpeningClaim {
    /// That its polynomial has the value `y` at `z`.
    Evaluation {
        /// The place, a scalar.
        z: Bytes,
        /// The value, a scalar.
        y: Bytes,
    },
    /// That it is the commitment to this blob.
    Blob(Bytes),
    /// That its blob has all of these cells.
    Cells(Vec<Cell>),
    /// That it is the commitment to this blob, and that each proof is that of its cell.
    BlobWithCellProofs {
        /// A scalar for each Lagrange point of the setup.
        blob: Bytes,
        /// A point for each cell, in order.
        proofs: Vec<Bytes>,
    },
}

/// A claim about a commitment, with its proof, in the encodings of EIP-4844.
pub struct Opening {
    /// A point.
    pub commitment: Bytes,
    /// A point, or nothing if the claim is about cells.
    pub proof: Bytes,
    /// What is claimed. An opening that lacks it is refused, and the others of its request are not.
    pub claim: Option<OpeningClaim>,
}

fn malformed(input: &'static str, message: &str) -> proverd_protocols::Error {
    Refusal { reason: proverd_protocols::Reason::Malformed, input, message: message.into() }.into()
}

fn cost_of_cells(count: usize) -> usize {
    count.div_ceil(CELLS_PER_COST).max(1)
}

impl Opening {
    fn cost(&self) -> usize {
        match &self.claim {
            None | Some(OpeningClaim::Evaluation { .. }) => 1,
            Some(OpeningClaim::Blob(_)) => BLOB_COST,
            Some(OpeningClaim::Cells(cells)) => cost_of_cells(cells.len()),
            Some(OpeningClaim::BlobWithCellProofs { proofs, .. }) => BLOB_COST + cost_of_cells(proofs.len()),
        }
    }

    /// Its commitment, and its proof if it has only one. Longer lists are decompressed by themselves.
    fn lone_points(&self) -> [&[u8]; 2] {
        [&self.commitment, self.lone_cell().map_or(&self.proof, |cell| &cell.proof)]
    }

    /// Its cell, if one cell is all that it has beside its commitment.
    fn lone_cell(&self) -> Option<&Cell> {
        match &self.claim {
            Some(OpeningClaim::Cells(cells)) if cells.len() == 1 && self.proof.is_empty() => cells.first(),
            _ => None,
        }
    }

    fn parse(&self, host: &Host, setup: &Setup, known: &KnownPoints) -> proverd_protocols::Result<Claim> {
        let claim_of = |statement: Statement| {
            setup.claim_of(host, kzg::Opening { commitment: &self.commitment, statement }, known)
        };
        let proof = &self.proof[..];
        match &self.claim {
            None => Err(malformed("claim", "an opening needs a blob, an evaluation or cells")),
            Some(OpeningClaim::Evaluation { z, y }) => claim_of(Statement::Evaluation { z, y, proof }),
            Some(OpeningClaim::Blob(blob)) => claim_of(Statement::Blob { blob, proof }),
            Some(_) if !proof.is_empty() => Err(malformed(
                "proof",
                "cells have their own proofs, so the opening's proof must be left empty",
            )),
            Some(OpeningClaim::Cells(cells)) => {
                claim_of(Statement::Cells(&Vec::from_iter(cells.iter().map(Cell::borrowed))))
            }
            Some(OpeningClaim::BlobWithCellProofs { blob, proofs }) => {
                let proofs: Vec<_> = proofs.iter().map(|proof| &proof[..]).collect();
                claim_of(Statement::BlobWithCellProofs { blob, proofs: &proofs })
            }
        }
    }
}

/// The openings of one request, with a setup under which they may be verified.
///
/// [`Runtime::accept_openings`] makes it.
pub struct Openings {
    setup: Arc<Setup>,
    items: Vec<Opening>,
    /// The points of each group of items, which the first of them to be parsed decompresses for all.
    groups: Vec<OnceLock<KnownPoints>>,
}

impl Openings {
    /// Cuts the items into runs. A run of several has lone cells of one commitment, no more than a blob has.
    fn runs(&self) -> Vec<Range<usize>> {
        let are_of_one_blob = |first: &Opening, second: &Opening| {
            first.lone_cell().is_some()
                && second.lone_cell().is_some()
                && first.commitment == second.commitment
        };
        let longest = self.setup.info().cells().max(1);
        let mut runs = Vec::new();
        let mut start = 0;
        for run in self.items.chunk_by(are_of_one_blob).flat_map(|cells| cells.chunks(longest)) {
            runs.push(start..start + run.len());
            start += run.len();
        }
        runs
    }

    fn cost(&self, run: &Range<usize>) -> usize {
        match &self.items[run.clone()] {
            [item] => item.cost(),
            cells => cost_of_cells(cells.len()),
        }
    }

    /// The claim that all items of a run are true.
    fn parse(&self, host: &Host, run: Range<usize>) -> proverd_protocols::Result<Claim> {
        let first = &self.items[run.start];
        if run.len() > 1 {
            let cells: Vec<_> =
                self.items[run].iter().filter_map(Opening::lone_cell).map(Cell::borrowed).collect();
            let opening = kzg::Opening { commitment: &first.commitment, statement: Statement::Cells(&cells) };
            return self.setup.claim_of(host, opening, &KnownPoints::default());
        }
        let group = run.start / OPENINGS_PER_GROUP;
        let known = self.groups[group].get_or_init(|| {
            let items = self.items.iter().skip(group * OPENINGS_PER_GROUP).take(OPENINGS_PER_GROUP);
            KnownPoints::new(host.isa, items.flat_map(Opening::lone_points))
        });
        first.parse(host, &self.setup, known)
    }
}

impl Runtime {
    /// Refuses too many openings, or a key under which they cannot be verified.
    pub fn accept_openings(&self, setup: &Circuit, items: Vec<Opening>) -> Result<Openings> {
        check_batch_size("items", items.len())?;
        let groups = items.chunks(OPENINGS_PER_GROUP).map(|_| OnceLock::new()).collect();
        let openings = Openings { setup: setup_of(setup)?, items, groups };
        self.check_verifiable(setup).map_err(|error| error.in_field("setup"))?;
        Ok(openings)
    }

    /// Verifies openings. Each gets the answer that it would get alone.
    pub async fn verify_openings(
        &self,
        sender: Sender,
        openings: Openings,
        pin: Option<DeviceKind>,
    ) -> Result<Vec<Result<Verdict>>> {
        let openings = Arc::new(openings);
        let runs = openings.runs();
        let of_runs = self.verify_runs(sender, &openings, &runs, pin).await?;

        // A run that fails does not say which of its cells is at fault, so each is then checked by itself.
        let mut verdicts = Vec::with_capacity(openings.items.len());
        let mut suspects = Vec::new();
        for (run, verdict) in runs.into_iter().zip(of_runs) {
            if run.len() > 1 && !verdict.as_ref().is_ok_and(|verdict| verdict.is_valid) {
                suspects.extend(run.clone().map(|index| index..index + 1));
            }
            verdicts.resize(run.end, verdict);
        }
        if !suspects.is_empty() {
            let alone = self.verify_runs(sender, &openings, &suspects, pin).await?;
            for (suspect, verdict) in suspects.into_iter().zip(alone) {
                verdicts[suspect.start] = verdict;
            }
        }
        Ok(verdicts)
    }

    async fn verify_runs(
        &self,
        sender: Sender,
        openings: &Arc<Openings>,
        runs: &[Range<usize>],
        pin: Option<DeviceKind>,
    ) -> Result<Vec<Result<Verdict>>> {
        let mut checks = Vec::with_capacity(runs.len());
        for run in runs.iter().cloned() {
            let cost = openings.cost(&run);
            // The message is counted as memory only while its call lasts, so the queue must not keep it.
            let openings = Arc::downgrade(openings);
            let parse = move |host: &Host| openings.upgrade().ok_or(Cancelled)?.parse(host, run);
            checks.push(Check::new(CheckKind::Opening, cost, parse));
        }
        let pending = self.queue_checks(sender, pin, checks).await?;
        Ok(join_all(pending.into_iter().map(PendingVerdict::wait)).await)
    }
}
