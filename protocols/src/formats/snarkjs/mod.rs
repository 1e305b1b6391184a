//! `verification_key.json`, `proof.json` and `public.json`: what those of both systems share.

pub mod groth16;
pub mod plonk;

use std::borrow::Cow;

use proverd_algebra::{Curve, Group, PairingCurve, Point};
use serde::{Serialize, Serializer};
use serde_json::{Value, json, ser::PrettyFormatter};

use super::json::{Node, decimals};
use crate::{
    KeyInfo, ProofJson, Refusal, System,
    error::{refusal, refuse},
    limits::{MAX_KEY_JSON_BYTES, MAX_PROOF_JSON_BYTES, MAX_PUBLIC_JSON_BYTES, MAX_PUBLIC_SIGNALS},
};

/// A key or a proof. A repeated field is refused when it is read, and null or unknown ones are skipped.
struct Document<'a> {
    input: &'static str,
    fields: Vec<(Cow<'a, str>, Node<'a>)>,
}

impl<'a> Document<'a> {
    fn open(text: &'a str, input: &'static str, limit: u64) -> Result<Self, Refusal> {
        Ok(Self { input, fields: Node::document(text, input, limit)?.fields()? })
    }

    fn has(&self, name: &str) -> bool {
        self.fields.iter().any(|(field, value)| field == name && value.raw.get() != "null")
    }

    fn field(&self, name: &str) -> Result<Node<'a>, Refusal> {
        let (input, mut found) = (self.input, self.fields.iter().filter(|(field, _)| field == name));
        match (found.next(), found.next()) {
            (_, Some(_)) => refuse!(Malformed, input, "the {input} JSON is broken: duplicate field {name}"),
            (Some((_, value)), None) if self.has(name) => Ok(*value),
            _ => refuse!(Malformed, input, "the {input} JSON has no field {name}"),
        }
    }

    fn point<G: Group>(&self, name: &str) -> Result<Point<G>, Refusal> {
        self.field(name)?.point(name)
    }

    fn word(&self, name: &str) -> Result<Option<String>, Refusal> {
        let word = self.has(name).then(|| self.field(name)).transpose()?;
        Ok(word.map(|word| word.string().unwrap_or_default().to_ascii_lowercase()))
    }

    /// By its fields, if it does not name one.
    fn system(&self) -> Result<Option<System>, Refusal> {
        let input = self.input;
        match self.word("protocol")?.as_deref() {
            Some("groth16") => Ok(Some(System::Groth16)),
            Some("plonk") => Ok(Some(System::Plonk)),
            Some("fflonk") => {
                refuse!(ProtocolMismatch, input, "the {input}'s protocol is fflonk, not groth16 or plonk")
            }
            Some("groth") => refuse!(
                UnsupportedVersion,
                input,
                "the {input} is in the form of snarkjs 0.1, whose protocol is \"groth\"; write \"groth16\" for that, and \
                 in a key rename vk_alfa_1 to vk_alpha_1 and add \"curve\": \"bn128\""
            ),
            Some("original" | "kimleeoh") => refuse!(
                UnsupportedVersion,
                input,
                "the {input} is of a protocol that only snarkjs 0.1 had, not of groth16 or plonk"
            ),
            Some(_) => refuse!(ProtocolMismatch, input, "the {input}'s protocol is not groth16 or plonk"),
            None if self.has("pi_a") || self.has("IC") => Ok(Some(System::Groth16)),
            None => Ok((self.has("Wxi") || self.has("Qm")).then_some(System::Plonk)),
        }
    }

    fn curve(&self) -> Result<Option<Curve>, Refusal> {
        let input = self.input;
        let unknown =
            |_| refusal!(CurveMismatch, input, "the {input}'s curve is not bn128, bls12381 or bls12377");
        self.word("curve")?.map(|name| name.parse().map_err(unknown)).transpose()
    }

    fn key(text: &'a str) -> Result<(Self, KeyInfo), Refusal> {
        let key = Self::open(text, "key", MAX_KEY_JSON_BYTES)?;
        let (system, curve) = (key.system()?.unwrap_or_default(), key.curve()?);
        let own_field = if system == System::Plonk { "Qm" } else { "IC" };
        if (key.has("pi_a") || key.has("Wxi")) && !key.has(own_field) {
            refuse!(
                WrongFileKind,
                "key",
                "the key JSON has no field {own_field}: it is a proof; are the files in the right order?"
            );
        }
        let curve = curve.ok_or_else(|| refusal!(Malformed, "key", "the key JSON has no field curve"))?;
        if (system, curve) == (System::Plonk, Curve::Bls12_377) {
            refuse!(
                CurveMismatch,
                "key",
                "the key is for the curve {curve}, which snarkjs's PLONK does not have"
            );
        }
        let count = key.field("nPublic")?.integer("nPublic")?;
        let Some(public_signals) = u32::try_from(count).ok().filter(|&count| count <= MAX_PUBLIC_SIGNALS)
        else {
            refuse!(
                LimitExceeded,
                "key",
                "nPublic in the key JSON is over the limit of {MAX_PUBLIC_SIGNALS}"
            );
        };
        Ok((key, KeyInfo::verifying(system, curve, public_signals)))
    }

    fn proof(text: &'a str, system: System, curve: Curve) -> Result<Self, Refusal> {
        let proof = Self::open(text, "proof", MAX_PROOF_JSON_BYTES)?;
        if let Some(found) = proof.system()?.filter(|&found| found != system) {
            return Err(found.instead_of("proof", system));
        } else if let Some(found) = proof.curve()?.filter(|&found| found != curve) {
            refuse!(CurveMismatch, "proof", "the proof is on the curve {found}, but {curve} is needed");
        }
        Ok(proof)
    }
}

pub fn key_info(text: &str) -> Result<KeyInfo, Refusal> {
    let (key, info) = Document::key(text)?;
    if info.system == System::Groth16 {
        groth16::public_points(&key, &info)?;
    }
    Ok(info)
}

pub(super) fn system_of_proof(text: &str) -> Result<System, Refusal> {
    Ok(Document::open(text, "proof", MAX_PROOF_JSON_BYTES)?.system()?.unwrap_or_default())
}

pub fn read_public<E: PairingCurve>(text: &str) -> Result<Vec<E::Fr>, Refusal> {
    let root = Node::document(text, "public", MAX_PUBLIC_JSON_BYTES)?;
    if root.raw.get().starts_with('{') {
        refuse!(
            Malformed,
            "public",
            "the public JSON should be an array of numbers; are the files in the right order?"
        );
    }
    let items = root.array("the whole")?;
    if items.len() > MAX_PUBLIC_SIGNALS as usize {
        refuse!(
            LimitExceeded,
            "public",
            "there are {} public signals; the limit is {MAX_PUBLIC_SIGNALS}",
            items.len()
        );
    }
    items.iter().enumerate().map(|(i, item)| item.element(format_args!("value {i}"))).collect()
}

fn curve_name(curve: Curve) -> &'static str {
    match curve {
        Curve::Bn254 => "bn128",
        Curve::Bls12_381 => "bls12381",
        Curve::Bls12_377 => "bls12377",
    }
}

/// An object whose fields keep their order.
struct Ordered<'a>(&'a [(&'a str, Value)]);

impl Serialize for Ordered<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}

/// Indented as snarkjs does it.
fn pretty(value: &impl Serialize) -> String {
    let mut bytes = Vec::new();
    let mut serializer =
        serde_json::Serializer::with_formatter(&mut bytes, PrettyFormatter::with_indent(b" "));
    value.serialize(&mut serializer).expect("writing to memory cannot fail");
    String::from_utf8(bytes).expect("JSON is UTF-8") + "\n"
}

fn with_public<E: PairingCurve>(
    mut proof: Vec<(&str, Value)>,
    system: System,
    public: &[E::Fr],
) -> ProofJson {
    proof.extend([("protocol", json!(system.name())), ("curve", json!(curve_name(E::CURVE)))]);
    ProofJson {
        proof: pretty(&Ordered(&proof)),
        public: pretty(&public.iter().flat_map(decimals).collect::<Vec<_>>()),
    }
}
