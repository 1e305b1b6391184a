//! A proving key of gnark's, or its circuit's constraints, is refused or gives a proof that verifies.

#![no_main]

use std::sync::Arc;

use proverd_algebra::Curve;
use proverd_fuzz::*;
use proverd_protocols::{Format, KeySources, ProofEncoding, open_prover, open_verifier};

const VERIFYING_KEY: &[u8] = include_bytes!("../../fixtures/gnark-proving/bn254-2/vk.bin");
const PROVING_KEY: &[u8] = include_bytes!("../../fixtures/gnark-proving/bn254-2/pk-dump.bin");
const CONSTRAINTS: &[u8] = include_bytes!("../../fixtures/gnark-proving/bn254-2/circuit.gr1c");
const SOLVED: &[u8] = include_bytes!("../../fixtures/gnark-proving/bn254-2/rfc9380.wtns");

fn prove_with(proving_key: &[u8], constraints: &[u8]) -> Option<()> {
    let key = snarkjs_key(&[VERIFYING_KEY, proving_key].concat());
    let r1cs = Arc::new(constraints.to_vec());
    let sources = KeySources { format: Format::Gnark, curve: Some(Curve::Bn254), r1cs: Some(r1cs), ..key };
    let prover = unless_refused(open_prover(&HOST, &sources))?;
    let proved =
        unless_refused(prover.prove(&HOST, &sources, Arc::new(SOLVED.to_vec()), ProofEncoding::Gnark))?;
    assert!(open_verifier(&HOST, &sources).unwrap().verify(&HOST, &proved.data).unwrap());
    Some(())
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if data.starts_with(b"gr1c") {
        prove_with(PROVING_KEY, data);
    } else {
        prove_with(data, CONSTRAINTS);
    }
});
