//! The cost of a batch over that of checking its proofs one by one, parsing included, on one core.

use std::{sync::Arc, time::Instant};

use proverd_algebra::{Bls12_381, Bn254, PairingCurve, lanes::Isa};
use proverd_cpu::Cpu;
use proverd_engine::Cores;
use proverd_protocols::{
    Host, KeySources, ProofData, ProofEncoding, ProofJson, Result, Verifier, claim, demo,
    formats::zkey::setup_groth16, open_prover, open_verifier,
};
use rand::seq::SliceRandom;

const PROOFS: usize = 256;
/// Each time is the median of this many.
const ROUNDS: usize = 5;
/// The first is the baseline.
const BATCH_SIZES: [usize; 6] = [1, 2, 4, 8, 32, 128];
/// The length of the circuit's chain, which verifying does not depend on.
const CHAIN_ROUNDS: u32 = 2;

/// Makes true proofs of different statements, one more than are measured.
fn true_proofs<E: PairingCurve>(host: &Host, sources: &KeySources) -> Result<Vec<ProofJson>> {
    let prover = open_prover(host, sources)?;
    let mut proofs = Vec::new();
    for secret in 0..=PROOFS as u64 {
        let witness = Arc::new(demo::hash_chain::<E>(CHAIN_ROUNDS, secret).witness);
        let proved = prover.prove(host, sources, witness, ProofEncoding::Snarkjs)?;
        let ProofData::Snarkjs(json) = proved.data else { panic!("another encoding") };
        proofs.push(json);
    }
    Ok(proofs)
}

/// The proofs to measure, of which the first `invalid` have their neighbours' public signals.
fn with_invalid(good: &[ProofJson], invalid: usize) -> Vec<ProofData> {
    let proof = |index: usize| {
        let signals_from = if index < invalid { index + 1 } else { index };
        let public = good[signals_from].public.clone();
        ProofData::Snarkjs(ProofJson { proof: good[index].proof.clone(), public })
    };
    (0..PROOFS).map(proof).collect()
}

/// Verifies the proofs in batches of this size, and counts those that are invalid.
fn count_invalid(host: &Host, verifier: &dyn Verifier, proofs: &[ProofData], size: usize) -> Result<usize> {
    let mut invalid = 0;
    for batch in proofs.chunks(size) {
        let claims = batch.iter().map(|proof| verifier.claim(proof)).collect::<Result<Vec<_>, _>>()?;
        let verdicts = claim::check(host, &claims)?;
        invalid += verdicts.valid.iter().filter(|&&valid| !valid).count();
    }
    Ok(invalid)
}

fn measure<E: PairingCurve>(host: &Host) -> Result<()> {
    let mut key = Vec::new();
    setup_groth16(&demo::hash_chain::<E>(CHAIN_ROUNDS, 0).r1cs, &mut key)?;
    let sources = KeySources::snarkjs(Arc::new(key), None);
    let verifier = open_verifier(host, &sources)?;
    let good = true_proofs::<E>(host, &sources)?;

    for invalid in [0, 2, 26, PROOFS / 2, PROOFS] {
        let mut proofs = with_invalid(&good, invalid);
        let mut times = BATCH_SIZES.map(|size| (size, Vec::new()));
        for _ in 0..ROUNDS {
            proofs.shuffle(&mut rand::thread_rng());
            for (size, times) in &mut times {
                let start = Instant::now();
                let found = count_invalid(host, &*verifier, &proofs, *size)?;
                times.push(start.elapsed().as_secs_f64() / PROOFS as f64);
                assert_eq!(found, invalid);
            }
        }
        let [(_, alone), batched @ ..] = times.map(|(size, mut times)| {
            times.sort_by(f64::total_cmp);
            (size, times[ROUNDS / 2])
        });
        let ratios = batched.map(|(size, time)| format!("{size}: {:.2}", time / alone)).join(", ");
        println!(
            "{} with {invalid:>3} of {PROOFS} invalid: {:.0} µs each alone; in batches of {ratios}",
            E::CURVE,
            alone * 1e6
        );
    }
    Ok(())
}

fn main() -> Result<()> {
    let cores = Cores::inline();
    let isa = Isa::best();
    let cpu = Arc::new(Cpu::new(cores.clone(), isa));
    let host =
        Host { cores, isa, cancel: Default::default(), engine: cpu.clone(), cpu, on_phase: Arc::new(|_| ()) };
    measure::<Bn254>(&host)?;
    measure::<Bls12_381>(&host)
}
