//! Each target puts its input in the place of one file of a good set. The result must be a refusal
//! or, if a proof comes out, a true one.

use std::sync::{Arc, LazyLock};

use proverd_algebra::lanes::Isa;
use proverd_engine::Cores;
use proverd_protocols::{
    Error, Host, KeySources, ProofData, ProofEncoding, ProofJson, Result, Source, Verifier, open_prover,
    open_verifier,
};

pub const ZKEY: &[u8] = include_bytes!("../fixtures/bn254/circuit.zkey");
pub const WITNESS: &[u8] = include_bytes!("../fixtures/bn254/witness.wtns");
pub const PROOF: &str = include_str!("../fixtures/bn254/proof.json");
pub const PLONK_PROOF: &str = include_str!("../fixtures/bn254/plonk/proof.json");
pub const PUBLIC: &str = include_str!("../fixtures/bn254/public.json");

pub static HOST: LazyLock<Host> = LazyLock::new(|| {
    let (cores, isa) = (Cores::inline(), Isa::best());
    let cpu = Arc::new(proverd_cpu::Cpu::new(cores.clone(), isa));
    Host { cores, isa, cancel: Default::default(), engine: cpu.clone(), cpu, on_phase: Arc::new(|_| ()) }
});

pub static VERIFIER: LazyLock<Arc<dyn Verifier>> =
    LazyLock::new(|| open_verifier(&HOST, &snarkjs_key(ZKEY)).unwrap());

pub static PLONK_VERIFIER: LazyLock<Arc<dyn Verifier>> = LazyLock::new(|| {
    open_verifier(&HOST, &snarkjs_key(include_bytes!("../fixtures/bn254/plonk/verification_key.json")))
        .unwrap()
});

pub fn snarkjs_key(bytes: &[u8]) -> KeySources {
    KeySources::snarkjs(Arc::new(bytes.to_vec()), None)
}

pub fn unless_refused<T>(result: Result<T>) -> Option<T> {
    match result {
        Ok(value) => Some(value),
        Err(Error::Refused(_)) => None,
        Err(fault) => panic!("bad input caused a fault: {fault}"),
    }
}

pub fn prove(key: &[u8], witness: &[u8]) -> Option<()> {
    let (sources, witness): (_, Arc<dyn Source>) = (snarkjs_key(key), Arc::new(witness.to_vec()));
    let prover = unless_refused(open_prover(&HOST, &sources))?;
    let proved = unless_refused(prover.prove(&HOST, &sources, witness, ProofEncoding::Snarkjs))?;
    assert!(open_verifier(&HOST, &sources).unwrap().verify(&HOST, &proved.data).unwrap());
    Some(())
}

pub fn is_valid(verifier: &dyn Verifier, proof: &str, public: &str) -> Option<bool> {
    unless_refused(
        verifier.verify(&HOST, &ProofData::Snarkjs(ProofJson { proof: proof.into(), public: public.into() })),
    )
}
