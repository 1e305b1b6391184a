//! Writing keys and proofs byte for byte as snarkjs does.

use proverd_algebra::{Curve, PairingCurve};
use serde::{Serialize, Serializer};
use serde_json::{Value, json, ser::PrettyFormatter};

use crate::{ProofJson, System, formats::json::decimals};

/// The fields of an object, in order.
pub(super) type Fields<'a> = Vec<(&'a str, Value)>;

/// A `verification_key.json`, which names its protocol and its curve before its other fields.
pub(super) fn key_json<E: PairingCurve>(system: System, fields: Fields) -> String {
    let mut all = names::<E>(system);
    all.extend(fields);
    pretty(&Ordered(all))
}

/// A `proof.json`, which names its protocol and its curve after its other fields, and a `public.json`.
pub(super) fn proof_json<E: PairingCurve>(system: System, mut fields: Fields, public: &[E::Fr]) -> ProofJson {
    fields.extend(names::<E>(system));
    let public: Vec<_> = public.iter().flat_map(decimals).collect();
    ProofJson { proof: pretty(&Ordered(fields)), public: pretty(&public) }
}

fn names<E: PairingCurve>(system: System) -> Fields<'static> {
    let curve = match E::CURVE {
        Curve::Bn254 => "bn128",
        Curve::Bls12_381 => "bls12381",
        Curve::Bls12_377 => "bls12377",
    };
    vec![("protocol", json!(system.name())), ("curve", json!(curve))]
}

/// An object whose fields keep their order.
struct Ordered<'a>(Fields<'a>);

impl Serialize for Ordered<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}

/// JSON with snarkjs's indent of one space, and a final newline.
fn pretty(value: &impl Serialize) -> String {
    let mut bytes = Vec::new();
    let formatter = PrettyFormatter::with_indent(b" ");
    let mut serializer = serde_json::Serializer::with_formatter(&mut bytes, formatter);
    value.serialize(&mut serializer).expect("writing to memory cannot fail");
    String::from_utf8(bytes).expect("JSON is UTF-8") + "\n"
}
