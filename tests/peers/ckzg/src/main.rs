//! `race-ckzg SETUP BLOB...` prints the commitment and the proof of each blob. It then takes `commit N`
//! or `verify` from each line of its input, and prints the seconds that the work took in memory.

use std::{env, fs, hint::black_box, io, path::Path, time::Instant};

use anyhow::{Context, Result, bail, ensure};
use c_kzg::{Blob, KzgSettings};

/// c-kzg's tables serve only the cell proofs of EIP-7594.
const PRECOMPUTE: u64 = 0;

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
            _ => bail!("{line:?} is neither `commit N` nor `verify`"),
        }
        println!("{}", start.elapsed().as_secs_f64());
    }
    Ok(())
}
