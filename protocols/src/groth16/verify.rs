//! The check e(A, B) = e(α, β) · e(Σ xᵢ·ICᵢ, γ) · e(C, δ).

use std::sync::OnceLock;

use ark_ec::AffineRepr;
use ark_ff::Field;
use proverd_algebra::{G1, G2, PairingCurve};
use proverd_engine::{Cancel, Engine, EngineError, InG1, InG2, ProgramBuilder, Scalars, Vector};

use super::Proof;
use crate::{
    Host, KeyInfo, ProofJson, Refusal, Result, Verdict, Verifier, Warning, error::refuse, formats::snarkjs,
};

/// Every point is in its subgroup.
pub struct VerifyingKey<E: PairingCurve> {
    pub(crate) alpha: G1<E>,
    pub(crate) beta: G2<E>,
    pub(crate) gamma: G2<E>,
    pub(crate) delta: G2<E>,
    pub(crate) ic: Vector<E, InG1>,
    alpha_beta: OnceLock<E::Fq12>,
}

impl<E: PairingCurve> VerifyingKey<E> {
    pub(crate) fn new(
        alpha: G1<E>,
        beta: G2<E>,
        gamma: G2<E>,
        delta: G2<E>,
        ic: Vec<G1<E>>,
    ) -> Result<Self, Refusal> {
        let at_infinity = [
            ("alpha", alpha.is_zero()),
            ("beta", beta.is_zero()),
            ("gamma", gamma.is_zero()),
            ("delta", delta.is_zero()),
        ];
        if let Some((name, _)) = at_infinity.into_iter().find(|(_, is_infinity)| *is_infinity) {
            refuse!(KeyInvalid, "key", "the key has {name} at infinity, so its proofs would prove nothing");
        }
        Ok(Self { alpha, beta, gamma, delta, ic: Vector::new(ic), alpha_beta: OnceLock::new() })
    }

    pub(crate) fn alpha_beta(&self) -> &E::Fq12 {
        self.alpha_beta.get_or_init(|| E::final_exponentiation(&E::miller_loop(&[self.alpha], &[self.beta])))
    }

    /// The proof's points must be in their subgroups, and `public` must have the key's length.
    pub(super) fn check(
        &self,
        engine: &dyn Engine,
        cancel: &Cancel,
        proof: &Proof<E>,
        public: &[E::Fr],
    ) -> Result<Verdict, EngineError> {
        let mut program = ProgramBuilder::<E>::default();
        let (ic, scalars) =
            (program.resident(&self.ic), program.input::<Scalars>([&[E::Fr::ONE], public].concat()));
        let sum = program.msm(ic, scalars);
        let sum = program.output(sum);
        let summed = engine.submit(program.finish(), cancel).wait()?;

        let mut program = ProgramBuilder::<E>::default();
        let g1 = program.input::<InG1>(vec![proof.a, -sum.read(&summed)[0], -proof.c]);
        let g2 = program.input::<InG2>(vec![proof.b, self.gamma, self.delta]);
        let miller = program.miller_loop(g1, g2);
        let product = program.final_exponentiation(miller);
        let product = program.output(product);
        let paired = engine.submit(program.finish(), cancel).wait()?;

        let mut ran = summed.report.ran;
        ran.merge(&paired.report.ran);
        Ok(Verdict { valid: product.read(&paired)[0] == *self.alpha_beta(), ran })
    }
}

impl<E: PairingCurve> Verifier for VerifyingKey<E> {
    fn info(&self) -> KeyInfo {
        KeyInfo {
            curve: E::CURVE,
            public_signals: self.ic.len() as u32 - 1,
            wires: 0,
            domain_size: 0,
            coefficients: 0,
        }
    }

    /// snarkjs starts with γ and δ both at the generator, and only a contribution moves δ. The
    /// points are the evidence, since a key's list of contributions is not checked.
    fn warnings(&self) -> Vec<Warning> {
        let is_known = [self.gamma, G2::<E>::generator()].iter().any(|known| known.x == self.delta.x);
        is_known.then_some(Warning::NoContribution).into_iter().collect()
    }

    fn verify(&self, host: &Host, json: &ProofJson) -> Result<Verdict> {
        let proof = snarkjs::read_proof::<E>(&json.proof)?;
        let (public, expected) = (snarkjs::read_public::<E>(&json.public)?, self.ic.len() - 1);
        if public.len() != expected {
            refuse!(
                PublicCountMismatch,
                "public",
                "the key has {expected} public signals but {} were given",
                public.len()
            );
        }
        Ok(self.check(&*host.engine, &host.cancel, &proof, &public)?)
    }

    fn to_json(&self) -> String {
        snarkjs::write_key(self)
    }
}
