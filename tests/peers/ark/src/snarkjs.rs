//! Groth16 proofs and verifying keys in snarkjs's formats.
//!
//! In JSON a number is a decimal string and a point is `[x, y, z]`, with z = 1. In G2, each of
//! those three is a pair of numbers.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use ark_ff::{Field, PrimeField};
use ark_groth16::{Proof, VerifyingKey};
use serde_json::{Value, json};

use crate::binary::Input;
use crate::points::{Curve, Point};

const ZKEY_GROTH16_HEADER: usize = 2;
const ZKEY_PUBLIC_POINTS: usize = 3;

/// A proof with its public signals: one line of the file that `proverd verify-batch` takes.
pub struct Claim<E: Curve> {
    pub proof: Proof<E>,
    pub public: Vec<E::ScalarField>,
}

impl<E: Curve> Claim<E> {
    /// Parses a line, and checks that its points are in their groups.
    pub fn parse(line: &str) -> Result<Self> {
        let entry: Value = serde_json::from_str(line)?;
        let proof = Proof {
            a: parse_point(&entry["proof"]["pi_a"])?,
            b: parse_point(&entry["proof"]["pi_b"])?,
            c: parse_point(&entry["proof"]["pi_c"])?,
        };
        Ok(Self { proof, public: parse_list(&entry["public"], parse_number)? })
    }

    pub fn to_json(&self) -> Value {
        json!({
            "proof": {
                "protocol": "groth16",
                "curve": E::NAME_IN_SNARKJS,
                "pi_a": point_json(&self.proof.a),
                "pi_b": point_json(&self.proof.b),
                "pi_c": point_json(&self.proof.c),
            },
            "public": Value::from_iter(self.public.iter().map(ToString::to_string)),
        })
    }
}

/// Parses the text of a verification_key.json.
pub fn parse_verifying_key<E: Curve>(text: &str) -> Result<VerifyingKey<E>> {
    let fields: Value = serde_json::from_str(text)?;
    Ok(VerifyingKey {
        alpha_g1: parse_point(&fields["vk_alpha_1"])?,
        beta_g2: parse_point(&fields["vk_beta_2"])?,
        gamma_g2: parse_point(&fields["vk_gamma_2"])?,
        delta_g2: parse_point(&fields["vk_delta_2"])?,
        gamma_abc_g1: parse_list(&fields["IC"], parse_point)?,
    })
}

/// The content of a verification_key.json.
pub fn verifying_key_json<E: Curve>(vk: &VerifyingKey<E>) -> Value {
    json!({
        "protocol": "groth16",
        "curve": E::NAME_IN_SNARKJS,
        "nPublic": vk.gamma_abc_g1.len() - 1,
        "vk_alpha_1": point_json(&vk.alpha_g1),
        "vk_beta_2": point_json(&vk.beta_g2),
        "vk_gamma_2": point_json(&vk.gamma_g2),
        "vk_delta_2": point_json(&vk.delta_g2),
        "IC": Value::from_iter(vk.gamma_abc_g1.iter().map(point_json)),
    })
}

/// Reads the verifying key that a .zkey starts with.
pub fn verifying_key_of_zkey<E: Curve>(zkey: &Path) -> Result<VerifyingKey<E>> {
    let mut header = Input::open_section(zkey, ZKEY_GROTH16_HEADER)?;
    header.expect_field::<E::BaseField>()?;
    header.expect_field::<E::ScalarField>()?;
    let _wires = header.u32()?;
    let public_signals = header.u32()?;
    let _rows = header.u32()?;
    let alpha_g1 = header.point()?;
    let _beta_g1: E::G1Affine = header.point()?;
    let beta_g2 = header.point()?;
    let gamma_g2 = header.point()?;
    let _delta_g1: E::G1Affine = header.point()?;
    let delta_g2 = header.point()?;
    let gamma_abc_g1 = Input::open_section(zkey, ZKEY_PUBLIC_POINTS)?.points(1 + public_signals)?;
    Ok(VerifyingKey { alpha_g1, beta_g2, gamma_g2, delta_g2, gamma_abc_g1 })
}

fn parse_list<T>(list: &Value, parse_item: fn(&Value) -> Result<T>) -> Result<Vec<T>> {
    let items = list.as_array().with_context(|| format!("{list} is not a list"))?;
    items.iter().map(parse_item).collect()
}

fn parse_number<F: PrimeField>(number: &Value) -> Result<F> {
    let integer = number.as_str().and_then(|digits| digits.parse().ok());
    integer.and_then(F::from_bigint).with_context(|| format!("{number} is not in its field"))
}

fn parse_coordinate<F: Field>(coordinate: &Value) -> Result<F> {
    let parts = match coordinate {
        Value::Array(_) => parse_list(coordinate, parse_number)?,
        _ => vec![parse_number(coordinate)?],
    };
    F::from_base_prime_field_elems(parts).context("a coordinate is of the other group")
}

fn parse_point<P: Point>(xyz: &Value) -> Result<P> {
    let point = P::from_xy(parse_coordinate(&xyz[0])?, parse_coordinate(&xyz[1])?);
    let z: P::BaseField = parse_coordinate(&xyz[2])?;
    ensure!(z == P::BaseField::ONE && point.is_in_group(), "{xyz} is not a point of its group");
    Ok(point)
}

fn coordinate_json<F: Field>(coordinate: F) -> Value {
    let parts = coordinate.to_base_prime_field_elements();
    let numbers: Vec<String> = parts.map(|part| part.to_string()).collect();
    if let [number] = &numbers[..] { json!(number) } else { json!(numbers) }
}

fn point_json<P: Point>(point: &P) -> Value {
    let [x, y] = point.to_xy();
    Value::from_iter([x, y, P::BaseField::ONE].map(coordinate_json))
}
