//! `verification_key.json`, `proof.json` and `public.json`.

use proverd_algebra::{Curve, PairingCurve};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Value, json, ser::PrettyFormatter, value::RawValue};

use super::json::{Node, decimals, point_value};
use crate::{
    Host, KeyInfo, ProofJson, Refusal, Result,
    error::{refusal, refuse},
    groth16::{Proof, VerifyingKey},
    limits::{MAX_KEY_JSON_BYTES, MAX_PROOF_JSON_BYTES, MAX_PUBLIC_JSON_BYTES, MAX_PUBLIC_SIGNALS},
};

/// The fields of a key or a proof. A repeated one is refused, and unknown ones are skipped.
#[derive(Deserialize)]
struct Fields<'a> {
    #[serde(borrow)]
    protocol: Option<&'a RawValue>,
    curve: Option<&'a RawValue>,
    #[serde(rename = "nPublic")]
    n_public: Option<&'a RawValue>,
    vk_alpha_1: Option<&'a RawValue>,
    vk_beta_2: Option<&'a RawValue>,
    vk_gamma_2: Option<&'a RawValue>,
    vk_delta_2: Option<&'a RawValue>,
    #[serde(rename = "IC")]
    ic: Option<&'a RawValue>,
    pi_a: Option<&'a RawValue>,
    pi_b: Option<&'a RawValue>,
    pi_c: Option<&'a RawValue>,
}

/// A document of the Groth16 protocol, and its curve if it names one.
fn open<'a>(
    text: &'a str,
    input: &'static str,
    limit: u64,
) -> Result<(Node<'a>, Fields<'a>, Option<Curve>), Refusal> {
    let root = Node::document(text, input, limit)?;
    let fields: Fields = root.object()?;
    let name = |raw| Node { input, raw }.string().unwrap_or_default().to_ascii_lowercase();
    match fields.protocol.map(name).as_deref() {
        None | Some("groth16") => {}
        Some(known @ ("plonk" | "fflonk")) => {
            refuse!(ProtocolMismatch, input, "the {input}'s protocol is {known}, not groth16")
        }
        Some(_) => refuse!(ProtocolMismatch, input, "the {input}'s protocol is not groth16"),
    }
    let curve = fields.curve.map(|raw| {
        name(raw).parse().map_err(|_| {
            refusal!(CurveMismatch, input, "the {input}'s curve is not bn128, bls12381 or bls12377")
        })
    });
    Ok((root, fields, curve.transpose()?))
}

fn open_key(text: &str) -> Result<(Node<'_>, Fields<'_>, Vec<Node<'_>>, KeyInfo), Refusal> {
    let (root, fields, curve) = open(text, "key", MAX_KEY_JSON_BYTES)?;
    if fields.pi_a.is_some() && fields.ic.is_none() {
        refuse!(
            WrongFileKind,
            "key",
            "the key JSON has no field IC: it is a proof; are the files in the right order?"
        );
    }
    let curve = curve.ok_or_else(|| refusal!(Malformed, "key", "the key JSON has no field curve"))?;
    let count = root.field("nPublic", fields.n_public)?.integer("nPublic")?;
    let Some(public_signals) = u32::try_from(count).ok().filter(|&count| count <= MAX_PUBLIC_SIGNALS) else {
        refuse!(LimitExceeded, "key", "nPublic in the key JSON is over the limit of {MAX_PUBLIC_SIGNALS}");
    };
    let ic = root.field("IC", fields.ic)?.array("IC")?;
    if ic.len() != public_signals as usize + 1 {
        refuse!(
            Malformed,
            "key",
            "IC in the key JSON has {} points, but nPublic + 1 is {}",
            ic.len(),
            public_signals + 1
        );
    }
    Ok((root, fields, ic, KeyInfo::verifying(curve, public_signals)))
}

pub fn key_info(text: &str) -> Result<KeyInfo, Refusal> {
    open_key(text).map(|(.., info)| info)
}

/// `vk_alphabeta_12` is never read: it follows from the other points, and nothing vouches for it.
pub fn read_key<E: PairingCurve>(host: &Host, text: &str) -> Result<VerifyingKey<E>> {
    let (root, fields, ic, _) = open_key(text)?;
    let g2 = |name, raw| root.field(name, raw)?.point::<E::G2>(name);
    let alpha = root.field("vk_alpha_1", fields.vk_alpha_1)?.point("vk_alpha_1")?;
    let beta = g2("vk_beta_2", fields.vk_beta_2)?;
    let (gamma, delta) = (g2("vk_gamma_2", fields.vk_gamma_2)?, g2("vk_delta_2", fields.vk_delta_2)?);
    let ic = ic.iter().enumerate().map(|(i, node)| {
        host.cancel.check()?;
        Ok(node.point(&format!("IC[{i}]"))?)
    });
    Ok(VerifyingKey::new(alpha, beta, gamma, delta, ic.collect::<Result<_>>()?)?)
}

pub fn read_proof<E: PairingCurve>(text: &str) -> Result<Proof<E>, Refusal> {
    let (root, fields, curve) = open(text, "proof", MAX_PROOF_JSON_BYTES)?;
    if let Some(curve) = curve.filter(|&curve| curve != E::CURVE) {
        refuse!(CurveMismatch, "proof", "the proof is on the curve {curve}, but {} is needed", E::CURVE);
    }
    Ok(Proof {
        a: root.field("pi_a", fields.pi_a)?.point("pi_a")?,
        b: root.field("pi_b", fields.pi_b)?.point("pi_b")?,
        c: root.field("pi_c", fields.pi_c)?.point("pi_c")?,
    })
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

pub fn write_proof<E: PairingCurve>(proof: &Proof<E>, public: &[E::Fr]) -> ProofJson {
    let fields = [
        ("pi_a", point_value(&proof.a)),
        ("pi_b", point_value(&proof.b)),
        ("pi_c", point_value(&proof.c)),
        ("protocol", json!("groth16")),
        ("curve", json!(curve_name(E::CURVE))),
    ];
    ProofJson {
        proof: pretty(&Ordered(&fields)),
        public: pretty(&public.iter().flat_map(decimals).collect::<Vec<_>>()),
    }
}

pub fn write_key<E: PairingCurve>(key: &VerifyingKey<E>) -> String {
    let alpha_beta = decimals(&key.alpha_beta());
    let alpha_beta: Vec<Vec<_>> = alpha_beta.chunks(6).map(|half| half.chunks(2).collect()).collect();
    pretty(&Ordered(&[
        ("protocol", json!("groth16")),
        ("curve", json!(curve_name(E::CURVE))),
        ("nPublic", json!(key.ic.len() - 1)),
        ("vk_alpha_1", point_value(&key.alpha)),
        ("vk_beta_2", point_value(&key.beta)),
        ("vk_gamma_2", point_value(&key.gamma)),
        ("vk_delta_2", point_value(&key.delta)),
        ("vk_alphabeta_12", json!(alpha_beta)),
        ("IC", key.ic.iter().map(point_value).collect()),
    ]))
}
