//! What the fuzz targets share.
//!
//! Each target puts its input in the place of one file of a good set. The result must be a refusal
//! or, if a proof comes out, a true one.

use std::sync::{Arc, LazyLock};

use proverd_algebra::{Curve, lanes::Isa};
use proverd_engine::Cores;
use proverd_protocols::{
    Error, Format, Host, KeySources, ProofData, ProofEncoding, ProofJson, Result, Source, System, Verifier,
    open_prover, open_verifier,
};

/// A Groth16 proving key on BN254.
pub const ZKEY: &[u8] = include_bytes!("../fixtures/bn254/circuit.zkey");
/// A witness for that key.
pub const WITNESS: &[u8] = include_bytes!("../fixtures/bn254/witness.wtns");
/// A true proof under that key.
pub const PROOF: &str = include_str!("../fixtures/bn254/proof.json");
/// A true PLONK proof of the same statement.
pub const PLONK_PROOF: &str = include_str!("../fixtures/bn254/plonk/proof.json");
/// The public signals of both proofs.
pub const PUBLIC: &str = include_str!("../fixtures/bn254/public.json");

/// A host with one core, whose engine is the CPU.
pub static HOST: LazyLock<Host> = LazyLock::new(|| {
    let cores = Cores::inline();
    let isa = Isa::best();
    let cpu = Arc::new(proverd_cpu::Cpu::new(cores.clone(), isa));
    Host { cores, isa, cancel: Default::default(), engine: cpu.clone(), cpu, on_phase: Arc::new(|_| ()) }
});

/// The verifier of [`PROOF`].
pub static VERIFIER: LazyLock<Arc<dyn Verifier>> =
    LazyLock::new(|| open_verifier(&HOST, &snarkjs_key(ZKEY)).unwrap());

/// The verifier of [`PLONK_PROOF`].
pub static PLONK_VERIFIER: LazyLock<Arc<dyn Verifier>> = LazyLock::new(|| {
    open_verifier(&HOST, &snarkjs_key(include_bytes!("../fixtures/bn254/plonk/verification_key.json")))
        .unwrap()
});

/// A verifier of gnark's PLONK proofs with two commitments.
pub static GNARK_PLONK_VERIFIER: LazyLock<Arc<dyn Verifier>> = LazyLock::new(|| {
    let key = snarkjs_key(include_bytes!("../fixtures/gnark-plonk/bn254-2/vk.bin"));
    let kind = Some(System::Plonk.into());
    open_verifier(&HOST, &KeySources { format: Format::Gnark, curve: Some(Curve::Bn254), kind, ..key })
        .unwrap()
});

/// The sources of a `.zkey` or a `verification_key.json`, with no r1cs.
pub fn snarkjs_key(bytes: &[u8]) -> KeySources {
    KeySources::snarkjs(Arc::new(bytes.to_vec()), None)
}

/// The value, or `None` for a refusal. Any other error is a finding.
pub fn unless_refused<T>(result: Result<T>) -> Option<T> {
    match result {
        Ok(value) => Some(value),
        Err(Error::Refused(_)) => None,
        Err(fault) => panic!("bad input caused a fault: {fault}"),
    }
}

/// Proves unless the key or the witness is refused, and asserts that the proof verifies.
pub fn prove(key: &[u8], witness: &[u8]) -> Option<()> {
    let sources = snarkjs_key(key);
    let witness: Arc<dyn Source> = Arc::new(witness.to_vec());
    let prover = unless_refused(open_prover(&HOST, &sources))?;
    let proved = unless_refused(prover.prove(&HOST, &sources, witness, ProofEncoding::Snarkjs))?;
    assert!(open_verifier(&HOST, &sources).unwrap().verify(&HOST, &proved.data).unwrap());
    Some(())
}

/// The verdict on a proof in JSON, or `None` for a refusal.
pub fn is_valid(verifier: &dyn Verifier, proof: &str, public: &str) -> Option<bool> {
    let data = ProofData::Snarkjs(ProofJson { proof: proof.into(), public: public.into() });
    unless_refused(verifier.verify(&HOST, &data))
}
