//! Cells are refused, or recover a blob that has them, and whose own cells verify.

#![no_main]

use std::sync::{Arc, LazyLock};

use proverd_fuzz::*;
use proverd_protocols::{
    claim,
    formats::eip4844,
    kzg::{CELL_BYTES, Cell, CellProver, Committer, KnownPoints, Opening, Setup, Statement},
};

const PROOF_BYTES: usize = 48;

static SETUP: LazyLock<Arc<Setup>> = LazyLock::new(|| {
    let file = include_bytes!("../../fixtures/rollups/small_setup.txt").to_vec();
    Arc::new(Setup::new(eip4844::read(&file).unwrap()).unwrap())
});
static COMMITTER: LazyLock<Committer> = LazyLock::new(|| Committer::load(&HOST, SETUP.clone()).unwrap());
static PROVER: LazyLock<CellProver> = LazyLock::new(|| SETUP.load_cell_prover(&HOST).unwrap());

/// A byte for the index, then the proof, and then the values.
fn cell(record: &[u8]) -> Cell<'_> {
    let (proof, values) = record[1..].split_at(PROOF_BYTES.min(record.len() - 1));
    Cell { index: record[0].into(), values, proof }
}

fn try_cells(cells: &[Cell]) -> Option<()> {
    let recovered = unless_refused(COMMITTER.recover(&HOST, cells, None))?;
    let proved = SETUP.prove_cells(&HOST, &PROVER, &recovered.blob).unwrap();
    assert_eq!(proved.commitment, recovered.commitment);
    assert!(cells.iter().all(|cell| cell.values == proved.cells[cell.index as usize]));

    let opening = Opening { commitment: &proved.commitment, statement: Statement::Cells(cells) };
    let claim = unless_refused(SETUP.claim_of(&HOST, opening, &KnownPoints::default()))?;
    let verdicts = claim::check(&HOST, &[claim]).unwrap();
    assert_eq!(verdicts.valid[0], cells.iter().all(|cell| cell.proof == proved.proofs[cell.index as usize]));
    Some(())
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    try_cells(&Vec::from_iter(data.chunks(1 + PROOF_BYTES + CELL_BYTES).map(cell)));
});
