//! The cost of a batch over that of checking its proofs one by one, parsing included, on one core.

use std::{sync::Arc, time::Instant};

use proverd_algebra::{Bls12_381, Bn254, PairingCurve, lanes::Isa};
use proverd_cpu::Cpu;
use proverd_engine::Cores;
use proverd_protocols::{
    Host, KeySources, ProofData, ProofEncoding, ProofJson, Result, claim, demo, groth16, open_prover,
    open_verifier,
};
use rand::seq::SliceRandom;

const PROOFS: usize = 256;
const ROUNDS: usize = 5;

fn measure<E: PairingCurve>(host: &Host) -> Result<()> {
    let mut key = Vec::new();
    groth16::setup(&demo::hash_chain::<E>(2, 0).r1cs, &mut key)?;
    let sources = KeySources::snarkjs(Arc::new(key), None);
    let (prover, verifier) = (open_prover(host, &sources)?, open_verifier(host, &sources)?);
    let prove = |secret| {
        prover.prove(
            host,
            &sources,
            Arc::new(demo::hash_chain::<E>(2, secret).witness),
            ProofEncoding::Snarkjs,
        )
    };
    let good = (0..=PROOFS as u64).map(|secret| Ok(prove(secret)?.data)).collect::<Result<Vec<_>>>()?;
    let text = |index: usize, file: usize| String::from_utf8_lossy(good[index].files()[file]).into_owned();

    for invalid in [0, 2, 26, PROOFS / 2, PROOFS] {
        // An invalid proof has its neighbour's public signals.
        let proof = |index| {
            ProofData::Snarkjs(ProofJson {
                proof: text(index, 0),
                public: text(index + usize::from(index < invalid), 1),
            })
        };
        let mut proofs: Vec<_> = (0..PROOFS).map(proof).collect();
        let mut times = [1, 2, 4, 8, 32, 128].map(|size| (size, Vec::new()));
        for _ in 0..ROUNDS {
            proofs.shuffle(&mut rand::thread_rng());
            for (size, times) in &mut times {
                let (start, mut found) = (Instant::now(), 0);
                for batch in proofs.chunks(*size) {
                    let claims =
                        batch.iter().map(|proof| verifier.claim(proof)).collect::<Result<Vec<_>, _>>()?;
                    found += claim::check(&*host.engine, host.isa, &host.cancel, &claims)?
                        .valid
                        .iter()
                        .filter(|&&valid| !valid)
                        .count();
                }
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
    let (cores, isa) = (Cores::inline(), Isa::best());
    let cpu = Arc::new(Cpu::new(cores.clone(), isa));
    let host =
        Host { cores, isa, cancel: Default::default(), engine: cpu.clone(), cpu, on_phase: Arc::new(|_| ()) };
    measure::<Bn254>(&host)?;
    measure::<Bls12_381>(&host)
}
