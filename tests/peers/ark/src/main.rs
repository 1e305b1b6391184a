//! The race's workload maker, its referee, and the arkworks peer.

mod container;
mod curve;
mod json;
mod r1cs;
mod shapes;
mod zkey;

use std::path::Path;
use std::process::ExitCode;
use std::time::Instant;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use ark_bls12_381::Bls12_381;
use ark_bn254::Bn254;
use ark_ec::AffineRepr;
use ark_groth16::{Groth16, PreparedVerifyingKey, prepare_verifying_key};
use rand::SeedableRng;
use rand::rngs::StdRng;

use serde_json::{Value, json};

use crate::container::Reader;
use crate::curve::Curve;
use crate::r1cs::{R1cs, read_witness, write_witness};
use crate::zkey::Zkey;

const USAGE: &str = "usage:
  race-ark make <bn254|bls12-381> <dense|bits> <log_n> <seed> <dir>
  race-ark setup <circuit.r1cs> <dir>
  race-ark prove <dir> <runs>
  race-ark check <verification_key.json> <public.json> <proof.json>";

const ZKEY: &str = "circuit.zkey";
const VK: &str = "verification_key.json";
const WITNESS: &str = "witness.wtns";

fn main() -> ExitCode {
    let args: Vec<String> = env::args().skip(1).collect();
    let args: Vec<&str> = args.iter().map(String::as_str).collect();
    let outcome = curve_name(&args).and_then(|curve| match curve.as_str() {
        "bn254" | Bn254::NAME => run::<Bn254>(&args),
        "bls12-381" | Bls12_381::NAME => run::<Bls12_381>(&args),
        other => bail!("unknown curve {other}"),
    });
    if let Err(error) = outcome {
        eprintln!("{error:#}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

/// Only `make` is told the curve; the other commands find it in their input.
fn curve_name(args: &[&str]) -> Result<String> {
    let vk = match *args {
        ["make", curve, ..] => return Ok(curve.into()),
        ["setup", r1cs, ..] => {
            let mut file = Reader::open(r1cs.as_ref(), b"r1cs")?;
            let is_bn254 = file.section(1)?.modulus::<ark_bn254::Fr>().is_ok();
            return Ok(if is_bn254 { Bn254::NAME } else { Bls12_381::NAME }.into());
        }
        ["check", vk, ..] => vk.into(),
        ["prove", dir, ..] => Path::new(dir).join(VK),
        _ => bail!(USAGE),
    };
    Ok(json::read(&vk)?["curve"].as_str().context("the key names no curve")?.into())
}

fn run<E: Curve>(args: &[&str]) -> Result<()> {
    let read = |path: &str| json::read(path.as_ref());
    match *args {
        ["make", _, shape, log_n, seed, dir] => {
            make::<E>(shape, log_n.parse()?, seed.parse()?, dir.as_ref())
        }
        ["setup", r1cs, dir] => setup::<E>(&R1cs::read(r1cs.as_ref())?, 0, dir.as_ref()),
        ["prove", dir, runs] => prove::<E>(dir.as_ref(), runs.parse()?),
        ["check", vk, public, proof] => {
            check(&prepared_key::<E>(vk.as_ref())?, &read(public)?, &read(proof)?)
        }
        _ => bail!(USAGE),
    }
}

fn make<E: Curve>(shape: &str, log_n: u32, seed: u64, dir: &Path) -> Result<()> {
    ensure!(log_n <= 27, "log_n must be at most 27");
    let (r1cs, witness) = shapes::build(shape.parse()?, log_n, seed)?;
    setup::<E>(&r1cs, seed, dir)?;
    r1cs.write(&dir.join("circuit.r1cs"))?;
    write_witness(&dir.join(WITNESS), &witness)?;
    json::write(&dir.join("public.json"), &json::from_signals(&witness[1..=r1cs.public]))
}

/// Writes both keys, and prints the sizes that decide a prover's work.
fn setup<E: Curve>(r1cs: &R1cs<E::ScalarField>, seed: u64, dir: &Path) -> Result<()> {
    let zkey = Zkey::<E>::setup(r1cs, &mut StdRng::seed_from_u64(seed ^ (1 << 63)))?;
    fs::create_dir_all(dir)?;
    zkey.write(&dir.join(ZKEY))?;
    json::write(&dir.join(VK), &json::from_key(&zkey.key.vk))?;

    let nonzero = |query: &[E::G1Affine]| query.iter().filter(|point| !point.is_zero()).count();
    let sizes = json!({
        "constraints": r1cs.constraints.len(),
        "wires": r1cs.wires,
        "wires_in_a": nonzero(&zkey.key.a_query),
        "wires_in_b": nonzero(&zkey.key.b_g1_query),
    });
    println!("{sizes}");
    Ok(())
}

fn prove<E: Curve>(dir: &Path, runs: usize) -> Result<()> {
    let zkey = Zkey::<E>::read(&dir.join(ZKEY))?;
    let witness = read_witness(&dir.join(WITNESS))?;
    let key = prepared_key::<E>(&dir.join(VK))?;
    for proof in timed(runs, || zkey.prove(&witness))? {
        let public = &witness[1..key.vk.gamma_abc_g1.len()];
        check(&key, &json::from_signals(public), &json::from_proof(&proof))?;
    }
    Ok(())
}

fn check<E: Curve>(key: &PreparedVerifyingKey<E>, public: &Value, proof: &Value) -> Result<()> {
    let (public, proof) = (json::to_signals(public)?, json::to_proof(proof)?);
    // ark-groth16 would ignore surplus signals.
    ensure!(public.len() + 1 == key.vk.gamma_abc_g1.len(), "wrong number of public signals");
    ensure!(Groth16::<E>::verify_proof(key, &proof, &public)?, "the proof is invalid");
    Ok(())
}

fn prepared_key<E: Curve>(path: &Path) -> Result<PreparedVerifyingKey<E>> {
    Ok(prepare_verifying_key(&json::to_key(&json::read(path)?)?))
}

/// Does the work `runs` times, and prints how long each took.
fn timed<T>(runs: usize, work: impl Fn() -> Result<T>) -> Result<Vec<T>> {
    let (mut results, mut seconds) = (Vec::new(), Vec::new());
    for _ in 0..runs {
        let start = Instant::now();
        results.push(work()?);
        seconds.push(start.elapsed().as_secs_f64());
    }
    println!("{}", json!({ "seconds": seconds }));
    Ok(results)
}
