//! Fixtures, hosts and judges that the tests share.

// The example `judge` includes this file too, and uses only a part of it.
#![allow(dead_code)]

use std::{
    num::NonZeroUsize,
    str::FromStr,
    sync::{Arc, LazyLock},
};

use ark_ff::Field;
use proptest::test_runner::{Config, RngSeed};
use proverd_algebra::{Curve, Group, PairingCurve, Point, lanes::Isa};
use proverd_cpu::Cpu;
use proverd_engine::Cores;
use proverd_protocols::*;
use serde_json::Value;

/// A host with two cores, whose engine is the CPU.
pub fn host() -> Host {
    let cores = Cores::new(NonZeroUsize::new(2).unwrap()).unwrap();
    let isa = Isa::best();
    let cpu = Arc::new(Cpu::new(cores.clone(), isa));
    Host { cores, isa, cancel: Default::default(), engine: cpu.clone(), cpu, on_phase: Arc::new(|_| ()) }
}

/// The settings of a property test that tries the same cases on every run.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// A file that circom or snarkjs made.
pub fn fixture(curve: &str, name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/../tests/fixtures/{curve}/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// The proof that snarkjs made in this folder of the fixtures.
pub fn fixture_proof(curve: &str) -> ProofJson {
    let text = |name| String::from_utf8(fixture(curve, name)).unwrap();
    ProofJson { proof: text("proof.json"), public: text("public.json") }
}

/// The sources of a `.zkey` or a `verification_key.json`, with no r1cs.
pub fn snarkjs_key(bytes: &[u8]) -> KeySources {
    KeySources::snarkjs(Arc::new(bytes.to_vec()), None)
}

/// The files of a proof that was made in snarkjs's encoding.
pub fn as_json(proved: Proved) -> ProofJson {
    let ProofData::Snarkjs(json) = proved.data else { panic!("another encoding") };
    json
}

/// Loads a `.zkey` and makes one proof with it.
pub fn prove(host: &Host, key: &[u8], r1cs: Option<&[u8]>, witness: &[u8]) -> Result<ProofJson> {
    let source = |bytes: &[u8]| Arc::new(bytes.to_vec()) as Arc<dyn Source>;
    let sources = KeySources::snarkjs(source(key), r1cs.map(source));
    let prover = open_prover(host, &sources)?;
    prover.prove(host, &sources, source(witness), ProofEncoding::Snarkjs).map(as_json)
}

/// The refusal that `result` must be.
pub fn refusal<T>(result: Result<T>) -> Refusal {
    match result {
        Err(Error::Refused(refusal)) => refusal,
        Err(other) => panic!("not a refusal: {other}"),
        Ok(_) => panic!("it was accepted"),
    }
}

/// The id and the place of each section's body, found without the reader under test.
pub fn sections(file: &[u8]) -> Vec<(u32, std::ops::Range<usize>)> {
    let mut found = Vec::new();
    let mut at = 12;
    while at < file.len() {
        let len = u64::from_le_bytes(file[at + 4..at + 12].try_into().unwrap()) as usize;
        found.push((u32::from_le_bytes(file[at..at + 4].try_into().unwrap()), at + 12..at + 12 + len));
        at += 12 + len;
    }
    found
}

/// The place of one section's body.
pub fn section(file: &[u8], id: u32) -> std::ops::Range<usize> {
    sections(file).into_iter().find(|section| section.0 == id).unwrap().1
}

/// The sources of a key of gnark's or arkworks'.
pub fn binary_key(format: Format, curve: Curve, key: &[u8], r1cs: Option<&[u8]>) -> KeySources {
    let r1cs = r1cs.map(|bytes| Arc::new(bytes.to_vec()) as Arc<dyn Source>);
    KeySources { r1cs, format, curve: Some(curve), ..snarkjs_key(key) }
}

/// The Groth16 files that gnark made for one circuit. The keys and the proofs are compressed, and then raw.
pub struct GnarkSet {
    pub curve: Curve,
    pub commitments: u64,
    pub keys: [Vec<u8>; 2],
    pub proofs: [Vec<u8>; 2],
    pub public: Vec<u8>,
}

/// The sets of the fixtures, with 0, 1 and 2 commitments on each curve in turn.
pub fn gnark_sets() -> Vec<GnarkSet> {
    let sets: Vec<serde_json::Value> = serde_json::from_slice(&fixture(".", "gnark.json")).unwrap();
    let sets = sets.iter().map(|set| {
        let bytes = |name: &str| hex::decode(set[name].as_str().unwrap()).unwrap();
        let curve = set["curve"].as_str().unwrap().parse().unwrap();
        let commitments = set["commitments"].as_u64().unwrap();
        GnarkSet {
            curve,
            commitments,
            keys: ["key", "raw_key"].map(bytes),
            proofs: ["proof", "raw_proof"].map(bytes),
            public: bytes("public"),
        }
    });
    sets.collect()
}

/// Parses JSON.
pub fn json(text: impl AsRef<[u8]>) -> Value {
    serde_json::from_slice(text.as_ref()).unwrap()
}

/// ark-groth16's verdict on a proof, under a key in snarkjs's JSON.
pub fn arkworks_accepts<E: PairingCurve>(key: &Value, files: &ProofJson) -> bool {
    fn field<F: Field>(value: &Value) -> F {
        let parts = value.as_array().cloned().unwrap_or(vec![value.clone()]);
        let parts =
            parts.iter().map(|part| F::BasePrimeField::from_str(part.as_str().unwrap()).ok().unwrap());
        F::from_base_prime_field_elems(parts).unwrap()
    }
    fn point<G: Group>(value: &Value) -> Point<G> {
        Point::<G>::new(field(&value[0]), field(&value[1]))
    }
    let key = ark_groth16::VerifyingKey::<E::Ark> {
        alpha_g1: point(&key["vk_alpha_1"]),
        beta_g2: point(&key["vk_beta_2"]),
        gamma_g2: point(&key["vk_gamma_2"]),
        delta_g2: point(&key["vk_delta_2"]),
        gamma_abc_g1: key["IC"].as_array().unwrap().iter().map(point).collect(),
    };
    let proof = json(&files.proof);
    let proof =
        ark_groth16::Proof { a: point(&proof["pi_a"]), b: point(&proof["pi_b"]), c: point(&proof["pi_c"]) };
    let public: Vec<E::Fr> = json(&files.public).as_array().unwrap().iter().map(field).collect();
    let key = ark_groth16::prepare_verifying_key(&key);
    ark_groth16::Groth16::<E::Ark>::verify_proof(&key, &proof, &public).unwrap()
}

/// Whether a proof was read and found valid. A fault fails the test.
pub fn is_accepted(verifier: &dyn Verifier, data: std::result::Result<ProofData, Refusal>) -> bool {
    static HOST: LazyLock<Host> = LazyLock::new(host);
    match data.map_err(Error::from).and_then(|data| verifier.verify(&HOST, &data)) {
        Ok(is_valid) => is_valid,
        Err(Error::Refused(_)) => false,
        Err(fault) => panic!("bad input caused a fault: {fault}"),
    }
}

/// The bytes with one bit changed.
pub fn flipped(bytes: &[u8], bit: proptest::sample::Index) -> Vec<u8> {
    let bit = bit.index(8 * bytes.len());
    let mut changed = bytes.to_vec();
    changed[bit / 8] ^= 1 << (bit % 8);
    changed
}
