//! The arguments of `verifyProof` in the Solidity verifier that snarkjs exports for BN254.

use ark_ff::{BigInteger, PrimeField};
use proverd_algebra::Bn254;

use super::snarkjs;
use crate::{ProofJson, Refusal};

/// The words of a proof, with G2 coordinates as (c1, c0) and infinity as zeros (EIP-196, EIP-197).
pub struct Calldata {
    pub proof: [[u8; 32]; 8],
    pub public: Vec<[u8; 32]>,
}

fn word<F: PrimeField>(value: F) -> [u8; 32] {
    let mut word = [0; 32];
    word.copy_from_slice(&value.into_bigint().to_bytes_be());
    word
}

impl Calldata {
    pub fn from_json(json: &ProofJson) -> Result<Self, Refusal> {
        let proof = snarkjs::read_proof::<Bn254>(&json.proof)?;
        let (a, b, c) = (proof.a, proof.b, proof.c);
        Ok(Self {
            proof: [a.x, a.y, b.x.c1, b.x.c0, b.y.c1, b.y.c0, c.x, c.y].map(word),
            public: snarkjs::read_public::<Bn254>(&json.public)?.into_iter().map(word).collect(),
        })
    }

    /// The four arguments, as `snarkjs zkey export soliditycalldata` prints them.
    pub fn to_arguments(&self) -> String {
        let list = |words: &[[u8; 32]], separator| {
            let quoted: Vec<_> = words.iter().map(|word| format!("\"0x{}\"", hex::encode(word))).collect();
            format!("[{}]", quoted.join(separator))
        };
        let [a, b_x, b_y, c] = [0, 2, 4, 6].map(|start| list(&self.proof[start..start + 2], ", "));
        format!("{a},[{b_x},{b_y}],{c},{}", list(&self.public, ","))
    }
}
