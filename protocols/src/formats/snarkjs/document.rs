//! What the keys and proofs of all systems share: their fields, and how they name a system and a curve.

use std::borrow::Cow;

use proverd_algebra::{Curve, Group, Point, PrimeLimbs};

use crate::{
    Refusal, System,
    error::refuse,
    formats::{json::Node, misplaced::check_is_no_receipt},
    limits::{MAX_KEY_JSON_BYTES, MAX_PROOF_JSON_BYTES, MAX_PUBLIC_SIGNALS},
    proving::root_of_unity,
};

/// The fields by which a system's files are known when they do not name their protocol.
struct Marks {
    system: System,
    /// A field that only its proofs have.
    proof_field: &'static str,
    /// A field that only its keys have.
    key_field: &'static str,
}

const MARKS: [Marks; 3] = [
    Marks { system: System::Groth16, proof_field: "pi_a", key_field: "IC" },
    Marks { system: System::Plonk, proof_field: "Wxi", key_field: "Qm" },
    Marks { system: System::Fflonk, proof_field: "polynomials", key_field: "C0" },
];

/// The system of a `proof.json`.
pub(crate) fn system_of_proof(text: &str) -> Result<System, Refusal> {
    Document::open(text, "proof", MAX_PROOF_JSON_BYTES)?.system()
}

/// A key or a proof. A repeated field is refused when it is read, and null or unknown ones are skipped.
pub(crate) struct Document<'a> {
    input: &'static str,
    fields: Vec<(Cow<'a, str>, Node<'a>)>,
}

impl<'a> Document<'a> {
    /// Splits a `verification_key.json` of any system into its fields.
    pub fn key(text: &'a str) -> Result<Self, Refusal> {
        let key = Self::open(text, "key", MAX_KEY_JSON_BYTES)?;
        if !key.has("nPublic") {
            check_is_no_receipt(text, "key")?;
        }
        Ok(key)
    }

    /// The curve of a key that is known to be of `system`. Refuses a proof in its place.
    pub fn curve_of_key(&self, system: System) -> Result<Curve, Refusal> {
        let curve = self.curve()?;
        let has_proof_field = MARKS.iter().any(|marks| self.has(marks.proof_field));
        if let Some(Marks { key_field, .. }) = MARKS.iter().find(|marks| marks.system == system)
            && has_proof_field
            && !self.has(key_field)
        {
            refuse!(
                WrongFileKind,
                "key",
                "the key JSON has no field {key_field}: it is a proof; are the files in the right order?"
            );
        }
        let Some(curve) = curve else {
            refuse!(Malformed, "key", "the key JSON has no field curve");
        };
        Ok(curve)
    }

    /// Opens a proof. Refuses one that shows another system or another curve.
    pub fn proof(text: &'a str, system: System, curve: Curve) -> Result<Self, Refusal> {
        let proof = Self::open(text, "proof", MAX_PROOF_JSON_BYTES)?;
        let shown = proof.shown_system()?;
        if shown.is_none() {
            check_is_no_receipt(text, "proof")?;
        }
        if let Some(found) = shown
            && found != system
        {
            return Err(found.instead_of("proof", system));
        }
        if let Some(found) = proof.curve()?
            && found != curve
        {
            refuse!(CurveMismatch, "proof", "the proof is on the curve {found}, but {curve} is needed");
        }
        Ok(proof)
    }

    fn open(text: &'a str, input: &'static str, limit: u64) -> Result<Self, Refusal> {
        let fields = Node::document(text, input, limit)?.fields()?;
        Ok(Self { input, fields })
    }

    /// The system that the document names or shows, or else [`System::IF_UNNAMED`].
    pub fn system(&self) -> Result<System, Refusal> {
        Ok(self.shown_system()?.unwrap_or(System::IF_UNNAMED))
    }

    /// Whether there is such a field that is not null.
    pub fn has(&self, name: &str) -> bool {
        self.fields.iter().any(|(field, value)| field == name && value.raw.get() != "null")
    }

    /// The value of a field that must be there, once.
    pub(super) fn field(&self, name: &str) -> Result<Node<'a>, Refusal> {
        let input = self.input;
        let mut found = self.fields.iter().filter(|(field, _)| field == name);
        let first = found.next();
        if found.next().is_some() {
            refuse!(Malformed, input, "the {input} JSON is broken: duplicate field {name}");
        }
        match first {
            Some((_, value)) if self.has(name) => Ok(*value),
            _ => refuse!(Malformed, input, "the {input} JSON has no field {name}"),
        }
    }

    /// Opens a field that is an object.
    pub(super) fn part(&self, name: &str) -> Result<Self, Refusal> {
        Ok(Self { input: self.input, fields: self.field(name)?.fields()? })
    }

    /// The number of rows of a key of PLONK's kind, from its `power`.
    pub(super) fn rows<F: PrimeLimbs>(&self) -> Result<u64, Refusal> {
        let power = self.field("power")?.integer("power")?;
        let rows = match u32::try_from(power) {
            Ok(power) if power <= F::TWO_ADICITY => 1 << power,
            _ => refuse!(
                OutOfRange,
                "key",
                "power in the key JSON is out of range: the most on this curve is {}",
                F::TWO_ADICITY
            ),
        };
        // snarkjs's verifier of PLONK ignores `w`, and its Solidity verifier uses it.
        if self.has("w") && self.field("w")?.element::<F>("w")? != root_of_unity::<F>(rows) {
            refuse!(Malformed, "key", "w in the key JSON is not the root of unity that its power implies");
        }
        Ok(rows)
    }

    /// Reads a field as a point of the subgroup.
    pub fn point<G: Group>(&self, name: &str) -> Result<Point<G>, Refusal> {
        self.field(name)?.point(name)
    }

    /// A key's number of public signals, which is within the limit.
    pub fn public_signals(&self) -> Result<u32, Refusal> {
        let count = self.field("nPublic")?.integer("nPublic")?;
        match u32::try_from(count) {
            Ok(count) if count <= MAX_PUBLIC_SIGNALS => Ok(count),
            _ => refuse!(
                LimitExceeded,
                "key",
                "nPublic in the key JSON is over the limit of {MAX_PUBLIC_SIGNALS}"
            ),
        }
    }

    /// A field's string in lower case, if the field is there. A value that is no string counts as empty.
    fn word(&self, name: &str) -> Result<Option<String>, Refusal> {
        if !self.has(name) {
            return Ok(None);
        }
        let word = self.field(name)?.string().unwrap_or_default();
        Ok(Some(word.to_ascii_lowercase()))
    }

    /// The system that the document names, or else the one that its fields show.
    fn shown_system(&self) -> Result<Option<System>, Refusal> {
        let Some(name) = self.word("protocol")? else {
            let marks = MARKS.iter().find(|marks| self.has(marks.proof_field) || self.has(marks.key_field));
            return Ok(marks.map(|marks| marks.system));
        };
        if let Some(system) = System::ALL.into_iter().find(|system| system.name() == name) {
            return Ok(Some(system));
        }
        let input = self.input;
        match name.as_str() {
            "groth" => refuse!(
                UnsupportedVersion,
                input,
                "the {input} is in the form of snarkjs 0.1, whose protocol is \"groth\"; write \"groth16\" for that, and \
                 in a key rename vk_alfa_1 to vk_alpha_1 and add \"curve\": \"bn128\""
            ),
            "original" | "kimleeoh" => refuse!(
                UnsupportedVersion,
                input,
                "the {input} is of a protocol that only snarkjs 0.1 had, not of groth16, plonk or fflonk"
            ),
            _ => refuse!(ProtocolMismatch, input, "the {input}'s protocol is not groth16, plonk or fflonk"),
        }
    }

    /// The curve that the document names, if it names one.
    fn curve(&self) -> Result<Option<Curve>, Refusal> {
        let input = self.input;
        let Some(name) = self.word("curve")? else { return Ok(None) };
        let Ok(curve) = name.parse() else {
            refuse!(CurveMismatch, input, "the {input}'s curve is not bn128, bls12381 or bls12377");
        };
        Ok(Some(curve))
    }
}
