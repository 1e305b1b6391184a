//! `race-ckzg SETUP BLOB...` prints the commitment and the proof of each blob. It then takes some work
//! from each line of its input, and prints the seconds that it took in memory.
//!
//! The work is `commit N`, `verify`, `prove-cells` or `verify-cells`. Before the last comes `cells`, which is not
//! timed, and prints each blob's cells and their proofs.

use std::{env, fs, hint::black_box, io, path::Path, time::Instant};

use anyhow::{Context, Result, bail, ensure};
use c_kzg::{Blob, Bytes48, Cell, KzgSettings};

/// The width of the tables for cell proofs that c-kzg recommends.
const PRECOMPUTE: u64 = 8;

/// The cells of all blobs, as c-kzg's batch takes them.
#[derive(Default)]
struct Cells {
    commitments: Vec<Bytes48>,
    indices: Vec<u64>,
    cells: Vec<Cell>,
    proofs: Vec<Bytes48>,
}

impl Cells {
    fn add_and_print(
        &mut self,
        setup: &KzgSettings,
        blob: &Blob,
        commitment: Bytes48,
    ) -> Result<()> {
        let (cells, proofs) = setup.compute_cells_and_kzg_proofs(blob)?;
        let mut words = Vec::from_iter(cells.iter().map(|cell| hex::encode(cell.to_bytes())));
        words.extend(proofs.iter().map(|proof| proof.as_hex_string()));
        println!("0x{}", words.join(" 0x"));
        self.commitments.extend(cells.iter().map(|_| commitment));
        self.indices.extend(0..cells.len() as u64);
        self.cells.extend(cells.iter());
        self.proofs.extend(proofs.iter().map(|proof| proof.to_bytes()));
        Ok(())
    }

    fn are_valid(&self, setup: &KzgSettings) -> Result<bool> {
        Ok(setup.verify_cell_kzg_proof_batch(
            &self.commitments,
            &self.indices,
            &self.cells,
            &self.proofs,
        )?)
    }
}

fn main() -> Result<()> {
    let mut arguments = env::args().skip(1);
    let setup = arguments.next().context("usage: race-ckzg SETUP BLOB...")?;
    let setup = KzgSettings::load_trusted_setup_file(Path::new(&setup), PRECOMPUTE)?;
    let mut blobs = Vec::new();
    let mut commitments = Vec::new();
    let mut proofs = Vec::new();
    for path in arguments {
        let blob = Blob::from_bytes(&fs::read(&path).context(path)?)?;
        let commitment = setup.blob_to_kzg_commitment(&blob)?;
        let proof = setup.compute_blob_kzg_proof(&blob, &commitment.to_bytes())?;
        println!("0x{} 0x{}", commitment.as_hex_string(), proof.as_hex_string());
        blobs.push(blob);
        commitments.push(commitment.to_bytes());
        proofs.push(proof.to_bytes());
    }
    let mut cells = Cells::default();
    for line in io::stdin().lines() {
        let line = line?;
        let start = Instant::now();
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["commit", count] => {
                for blob in blobs.get(..count.parse()?).context("there are not so many blobs")? {
                    black_box(setup.blob_to_kzg_commitment(blob)?);
                }
            }
            ["verify"] => ensure!(
                setup.verify_blob_kzg_proof_batch(&blobs, &commitments, &proofs)?,
                "c-kzg rejects its own proofs"
            ),
            ["cells"] => {
                for (blob, &commitment) in blobs.iter().zip(&commitments) {
                    cells.add_and_print(&setup, blob, commitment)?;
                }
                continue;
            }
            ["prove-cells"] => {
                black_box(setup.blob_to_kzg_commitment(&blobs[0])?);
                black_box(setup.compute_cells_and_kzg_proofs(&blobs[0])?);
            }
            ["verify-cells"] => ensure!(cells.are_valid(&setup)?, "c-kzg rejects its own cells"),
            _ => bail!("{line:?} is no kind of work"),
        }
        println!("{}", start.elapsed().as_secs_f64());
    }
    Ok(())
}
