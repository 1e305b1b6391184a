//! For the black-box tests: whether ark-groth16 accepts each `{"key", "proof", "public"}` line of its input.

#[path = "../tests/protocols/common/mod.rs"]
mod common;

use proverd_algebra::{Curve, with_curve};
use proverd_protocols::ProofJson;
use serde_json::Value;

fn main() {
    for line in std::io::stdin().lines() {
        let line: Value = serde_json::from_str(&line.unwrap()).unwrap();
        let curve: Curve = line["key"]["curve"].as_str().unwrap().parse().unwrap();
        let files = ProofJson { proof: line["proof"].to_string(), public: line["public"].to_string() };
        let is_accepted = with_curve!(curve, E => common::arkworks_accepts::<E>(&line["key"], &files));
        println!("{is_accepted}");
    }
}
