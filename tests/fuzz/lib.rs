//! Each target puts its input in the place of one file of a good set. The result must be a refusal
//! or, if a proof comes out, a true one.

use std::sync::{Arc, LazyLock};

use proverd_algebra::lanes::Isa;
use proverd_engine::Cores;
use proverd_protocols::{
    Error, Host, KeySources, ProofJson, Result, Source, Verifier, open_prover, open_verifier,
};

pub const ZKEY: &[u8] = include_bytes!("../fixtures/bn254/circuit.zkey");
pub const WITNESS: &[u8] = include_bytes!("../fixtures/bn254/witness.wtns");
pub const PROOF: &str = include_str!("../fixtures/bn254/proof.json");
pub const PUBLIC: &str = include_str!("../fixtures/bn254/public.json");

pub static HOST: LazyLock<Host> = LazyLock::new(|| {
    let (cores, isa) = (Cores::inline(), Isa::best());
    let cpu = Arc::new(proverd_cpu::Cpu::new(cores.clone(), isa));
    Host { cores, isa, cancel: Default::default(), engine: cpu.clone(), cpu, on_phase: Arc::new(|_| ()) }
});

pub static VERIFIER: LazyLock<Arc<dyn Verifier>> =
    LazyLock::new(|| open_verifier(&HOST, &ZKEY.to_vec()).unwrap());

pub fn unless_refused<T>(result: Result<T>) -> Option<T> {
    match result {
        Ok(value) => Some(value),
        Err(Error::Refused(_)) => None,
        Err(fault) => panic!("bad input caused a fault: {fault}"),
    }
}

pub fn prove(key: &[u8], witness: &[u8]) -> Option<()> {
    let sources = KeySources { key: Arc::new(key.to_vec()), r1cs: None };
    let witness: Arc<dyn Source> = Arc::new(witness.to_vec());
    let proved =
        unless_refused(unless_refused(open_prover(&HOST, &*sources.key))?.prove(&HOST, &sources, witness))?;
    assert!(open_verifier(&HOST, &*sources.key).unwrap().verify(&HOST, &proved.json).unwrap().valid);
    Some(())
}

pub fn is_valid(verifier: &dyn Verifier, proof: &str, public: &str) -> Option<bool> {
    Some(
        unless_refused(verifier.verify(&HOST, &ProofJson { proof: proof.into(), public: public.into() }))?
            .valid,
    )
}
