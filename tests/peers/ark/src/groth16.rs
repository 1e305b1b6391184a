//! Everything that calls ark-groth16: the peers' setup, proving and verifying.
//!
//! One key serves both peers, since arkworks and gnark turn constraints into the same polynomials
//! and gnark's setup is much the slower. snarkjs's polynomials differ, so proverd has its own key.

use std::fs;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use ark_ff::UniformRand;
use ark_groth16::{Groth16, PreparedVerifyingKey, Proof, ProvingKey, VerifyingKey};
use rayon::prelude::*;
use serde_json::json;

use crate::binary::{Input, Output};
use crate::circuit::Circuit;
use crate::points::Curve;
use crate::snarkjs::{self, Claim};
use crate::synthetic::{self, Shape};

const PROVING_KEY_FILE: &str = "peers.key";
const VERIFYING_KEY_FILE: &str = "peers_verification_key.json";

/// Makes the peers' keys. The proving key goes to `key_path`, as six lists of points that
/// go/groth16.go reads too. The caller names it [`PROVING_KEY_FILE`] once it is complete.
pub fn setup<E: Curve>(folder: &Path, key_path: &Path) -> Result<()> {
    let circuit = Circuit::<E::ScalarField>::load(folder)?;
    let rng = &mut rand::thread_rng();
    let key = Groth16::<E>::generate_random_parameters_with_reduction(circuit, rng)?;
    fs::write(folder.join(VERIFYING_KEY_FILE), snarkjs::verifying_key_json(&key.vk).to_string())?;

    let mut file = Output::create(key_path)?;
    file.counted_points(&[key.beta_g1, key.delta_g1])?;
    file.counted_points(&key.a_query)?;
    file.counted_points(&key.b_g1_query)?;
    file.counted_points(&key.h_query)?;
    file.counted_points(&key.l_query)?;
    file.counted_points(&key.b_g2_query)?;
    file.finish()
}

fn load_verifying_key<E: Curve>(folder: &Path) -> Result<VerifyingKey<E>> {
    snarkjs::parse_verifying_key(&read_text(&folder.join(VERIFYING_KEY_FILE))?)
}

fn load_proving_key<E: Curve>(folder: &Path) -> Result<ProvingKey<E>> {
    let mut file = Input::open(&folder.join(PROVING_KEY_FILE))?;
    let beta_and_delta = file.counted_points()?;
    Ok(ProvingKey {
        vk: load_verifying_key(folder)?,
        beta_g1: beta_and_delta[0],
        delta_g1: beta_and_delta[1],
        a_query: file.counted_points()?,
        b_g1_query: file.counted_points()?,
        h_query: file.counted_points()?,
        l_query: file.counted_points()?,
        b_g2_query: file.counted_points()?,
    })
}

fn read_text(path: &Path) -> Result<String> {
    fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}

/// Proves from the matrices and the whole witness, so that no constraint is synthesized.
fn prove<E: Curve>(key: &ProvingKey<E>, circuit: &Circuit<E::ScalarField>) -> Result<Claim<E>> {
    let rng = &mut rand::thread_rng();
    let proof: Proof<E> = Groth16::<E>::create_proof_with_reduction_and_matrices(
        key,
        UniformRand::rand(rng),
        UniformRand::rand(rng),
        &circuit.matrices,
        1 + circuit.public_signals,
        circuit.constraints(),
        &circuit.witness,
    )?;
    Ok(Claim { proof, public: circuit.public().to_vec() })
}

fn verify<E: Curve>(key: &PreparedVerifyingKey<E>, claim: &Claim<E>) -> Result<()> {
    // ark-groth16 does not compare these lengths.
    let expected = key.vk.gamma_abc_g1.len() - 1;
    ensure!(claim.public.len() == expected, "a proof does not have {expected} public signals");
    let is_valid = Groth16::<E>::verify_proof(key, &claim.proof, &claim.public)?;
    ensure!(is_valid, "arkworks finds a proof invalid");
    Ok(())
}

/// Parses and verifies each line by itself, on all cores.
fn verify_lines<E: Curve>(key: &PreparedVerifyingKey<E>, text: &str) -> Result<()> {
    let lines: Vec<&str> = text.lines().collect();
    ensure!(!lines.is_empty(), "there are no proofs");
    lines.into_par_iter().try_for_each(|line| verify(key, &Claim::parse(line)?))
}

/// Does the work `runs` times, prints the seconds that each took, and returns what each made.
fn time_runs<T>(runs: usize, work: impl Fn() -> Result<T>) -> Result<Vec<T>> {
    let mut seconds = Vec::new();
    let mut results = Vec::new();
    for _ in 0..runs {
        let began = Instant::now();
        results.push(work()?);
        seconds.push(began.elapsed().as_secs_f64());
    }
    println!("{}", json!({ "seconds": seconds }));
    Ok(results)
}

/// Times proofs with the key and the circuit in memory, and verifies them afterwards.
pub fn time_proving<E: Curve>(folder: &Path, runs: usize) -> Result<()> {
    let circuit = Circuit::load(folder)?;
    let key = load_proving_key::<E>(folder)?;
    let claims = time_runs(runs, || prove(&key, &circuit))?;
    let prepared = key.vk.into();
    claims.iter().try_for_each(|claim| verify(&prepared, claim))
}

/// Times passes over a file of proofs that is in memory as text.
pub fn time_verifying<E: Curve>(folder: &Path, proofs: &Path, runs: usize) -> Result<()> {
    let key = load_verifying_key::<E>(folder)?.into();
    let text = read_text(proofs)?;
    time_runs(runs, || verify_lines(&key, &text)).map(drop)
}

/// Fails unless every proof in a file is valid under a .zkey.
pub fn check<E: Curve>(zkey: &Path, proofs: &Path) -> Result<()> {
    let key = snarkjs::verifying_key_of_zkey::<E>(zkey)?.into();
    verify_lines(&key, &read_text(proofs)?)
}

/// Returns lines of proofs for the dense circuit in a folder. No two have the same public signals.
pub fn many_proofs<E: Curve>(folder: &Path, log_n: u32, count: u64) -> Result<String> {
    let key = load_proving_key::<E>(folder)?;
    let mut lines = String::new();
    for seed in 0..count {
        let circuit = synthetic::generate(Shape::Dense, log_n, seed)?;
        lines += &prove(&key, &circuit)?.to_json().to_string();
        lines.push('\n');
    }
    Ok(lines)
}
