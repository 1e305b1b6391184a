//! The prover. It makes the proof with no blinding first, which needs no MSM for B in G1:
//!
//!   A = α + Σ wᵢ·Aᵢ,   B = β + Σ wᵢ·Bᵢ,   C = Σ wᵢ·Lᵢ + Σ hⱼ·Hⱼ,
//!
//! where hⱼ is a·b − c at the j-th point of the odd coset. snarkjs's H points are Lagrange points of
//! the doubled domain, so there is no division by the vanishing polynomial. arkworks' are for the
//! coefficients of the quotient, which take one more NTT; on that coset the divisor is just −2.

use std::sync::Arc;

use ark_ec::{AffineRepr, CurveGroup};
use proverd_algebra::{G1, G2, Group, PairingCurve, lanes::TunedField};
use proverd_engine::{Direction, Domain, Finding, InG1, InG2, Report, Scalars, Vector};

use super::{MatricesBuilder, Proof, VerifyingKey, blind, constraints, matrices::Matrices};
use crate::{
    Format, Host, KeyInfo, KeySources, Phase, ProofData, ProofEncoding, Proved, Prover, Result, Source,
    claim,
    error::refusal,
    formats::{arkworks, calldata, snarkjs, zkey::groth16::Zkey},
    proving::{Awaited, audit, fresh_scalar, read_witness, retry_on_bad_device, secret_program},
};

pub struct ProvingKey<E: PairingCurve> {
    pub(crate) info: KeyInfo,
    pub(crate) verifying: VerifyingKey<E>,
    pub(crate) beta_g1: G1<E>,
    pub(crate) delta_g1: G1<E>,
    pub(crate) matrices: Matrices<E::Fr>,
    pub(crate) a: Vector<E, InG1>,
    pub(crate) b: Vector<E, InG2>,
    /// Infinity stands for the public wires, so that A, B and L take the same scalars.
    pub(crate) l: Vector<E, InG1>,
    pub(crate) h: Vector<E, InG1>,
    pub(crate) h_takes_coefficients: bool,
    pub(crate) domain: Domain<E>,
    pub(crate) coset: Domain<E>,
}

/// What the engine computed for one proof.
struct Unblinded<E: PairingCurve> {
    proof: Proof<E>,
    /// Only where A is infinity, which re-randomising would leave as it is.
    b_g1: Option<G1<E>>,
}

impl<E: PairingCurve> ProvingKey<E> {
    fn start_quotient(&self, host: &Host, [a, b]: [Vec<E::Fr>; 2]) -> Awaited<E, InG1> {
        let mut program = secret_program();
        let (a, b) = (program.input::<Scalars>(a), program.input::<Scalars>(b));
        let c = program.mul(a, b);
        let [a, b, c] = [a, b, c].map(|values| {
            let coefficients = program.ntt(values, &self.domain, Direction::Inverse);
            program.ntt(coefficients, &self.coset, Direction::Forward)
        });
        let product = program.mul(a, b);
        let (mut scalars, bases) = (program.sub(product, c), program.resident(&self.h));
        if self.h_takes_coefficients {
            let quotient = program.scale(scalars, -E::Fr::from(2u64).invert_vartime());
            scalars = program.ntt(quotient, &self.coset, Direction::Inverse);
        }
        let sum = program.msm(bases, scalars);
        Awaited::start(host, program, sum)
    }

    fn unblinded(
        &self,
        host: &Host,
        sources: &KeySources,
        witness: &Vector<E, Scalars>,
    ) -> Result<(Unblinded<E>, Report)> {
        let phase = host.enter(Phase::Evaluate);
        let products = self.matrices.evaluate(host, witness)?;
        drop(phase);

        let _phase = host.enter(Phase::Compute);
        let h = self.start_quotient(host, products);
        let b = Awaited::msm(host, &self.b, witness);
        let (a, l) = (Awaited::msm(host, &self.a, witness), Awaited::msm(host, &self.l, witness));
        let mut report = Report::default();
        let proof = Proof::<E> {
            a: (self.verifying.alpha + a.point(&mut report)?).into_affine(),
            b: (self.verifying.beta + b.point(&mut report)?).into_affine(),
            c: (l.point(&mut report)? + h.point(&mut report)?).into_affine(),
        };
        let mut b_g1 = None;
        if proof.a.is_zero() {
            let bases = Vector::<E, InG1>::new(match sources.format {
                Format::Arkworks => super::arkworks::b_in_g1::<E>(host, &*sources.key)?,
                _ => Zkey::open(&*sources.key)?.b_in_g1::<E>(host)?,
            });
            b_g1 =
                Some((self.beta_g1 + Awaited::msm(host, &bases, witness).point(&mut report)?).into_affine());
        }
        Ok((Unblinded { proof, b_g1 }, report))
    }

    pub(crate) fn rehearse(host: &Host, info: KeyInfo) -> Result<()> {
        let (g1, g2) = (G1::<E>::generator(), G2::<E>::generator());
        let (rows, wires) = (info.domain_size as usize, info.wires as usize);
        let (domain, coset) = super::domains(info.domain_size);
        let key = Self {
            info,
            verifying: VerifyingKey::new(g1, g2, g2, g2, vec![g1])?,
            beta_g1: g1,
            delta_g1: g1,
            matrices: MatricesBuilder::new(rows, 0).finish(),
            a: Vector::new(vec![g1; wires]),
            b: Vector::new(vec![g2; wires]),
            l: Vector::new(vec![g1; wires]),
            h: Vector::new(vec![g1; rows]),
            h_takes_coefficients: false,
            domain,
            coset,
        };
        let witness = Vector::new(vec![E::Fr::default(); wires]);
        key.unblinded(host, &KeySources::snarkjs(Arc::new(Vec::new()), None), &witness).map(drop)
    }

    fn blinded(&self, Unblinded { proof, b_g1 }: &Unblinded<E>) -> Result<Proof<E>> {
        let (r, s, delta) = (fresh_scalar::<E::Fr>()?, fresh_scalar::<E::Fr>()?, self.verifying.delta);
        Ok(match *b_g1 {
            None => blind::rerandomise(proof, delta, &r, &s),
            Some(b_g1) => blind::classical(proof, b_g1, (self.delta_g1, delta), &r, &s),
        })
    }

    /// Finds out why a proof did not verify. Returns if a device was at fault, and so has been quarantined.
    fn blame(
        &self,
        host: &Host,
        sources: &KeySources,
        witness: &Vector<E, Scalars>,
        (first, report): &(Unblinded<E>, Report),
    ) -> Result<()> {
        if let Some(r1cs) = &sources.r1cs {
            constraints::check_against_key(host, self, &**r1cs)?;
            constraints::check_witness(host, self, &**r1cs, witness)?;
        }
        let findings = audit(host, report)?;
        if findings.contains(&Finding::Wrong) {
            return Ok(());
        }
        let advice = match sources.format {
            Format::Arkworks => "was it made from this r1cs?",
            _ => "check it with `snarkjs zkey verify`",
        };
        let is_inside =
            in_subgroups(&first.proof) && first.b_g1.is_none_or(|point| E::G1::in_subgroup(&point));
        Err(if findings.contains(&Finding::BadInputs) || !is_inside {
            refusal!(NotInSubgroup, "key", "the key has points outside the subgroup; {advice}").into()
        } else if sources.r1cs.is_some() {
            refusal!(
                KeyInvalid,
                "key",
                "the witness satisfies the r1cs, but the key gives a proof that does not verify; {advice}"
            )
            .into()
        } else {
            refusal!(
                WitnessUnsatisfied,
                "witness",
                "the proof does not verify, so the witness does not satisfy the circuit or the key is damaged; give the circuit's r1cs to learn which"
            )
            .into()
        })
    }
}

fn in_subgroups<E: PairingCurve>(proof: &Proof<E>) -> bool {
    let in_g1 = |point: &G1<E>| point.is_on_curve() && E::G1::in_subgroup(point);
    in_g1(&proof.a) && in_g1(&proof.c) && proof.b.is_on_curve() && E::G2::in_subgroup(&proof.b)
}

impl<E: PairingCurve> Prover for ProvingKey<E> {
    fn prove(
        &self,
        host: &Host,
        sources: &KeySources,
        file: Arc<dyn Source>,
        encoding: ProofEncoding,
    ) -> Result<Proved> {
        self.info.check_encoding(encoding)?;
        let witness = read_witness::<E>(host, &self.info, sources, file)?;
        let public = &witness[1..=self.info.public_signals as usize];
        retry_on_bad_device(|| {
            let computed = self.unblinded(host, sources, &witness)?;

            let phase = host.enter(Phase::Blind);
            let proof = self.blinded(&computed.0)?;
            drop(phase);

            let _phase = host.enter(Phase::Check);
            let claim = self.verifying.claim_of(&proof, public);
            if in_subgroups(&proof) && claim::check(&*host.cpu, host.isa, &host.cancel, &[claim])?.valid[0] {
                let data = match encoding {
                    ProofEncoding::Snarkjs => {
                        ProofData::Snarkjs(snarkjs::groth16::write_proof(&proof, public))
                    }
                    ProofEncoding::Evm => ProofData::Evm(calldata::write_groth16(&proof, public)),
                    ProofEncoding::Arkworks => ProofData::Arkworks(arkworks::write_proof(&proof, public)),
                };
                return Ok(Some(Proved { data, ran: computed.1.ran }));
            }
            self.blame(host, sources, &witness, &computed).map(|()| None)
        })
    }

    fn validate(&self, host: &Host, r1cs: Option<&dyn Source>) -> Result<()> {
        r1cs.map_or(Ok(()), |r1cs| constraints::check_against_key(host, self, r1cs))
    }
}

#[cfg(test)]
mod tests {
    use proverd_algebra::Bn254;

    use super::*;
    use crate::{
        System, Verifier, demo,
        formats::{r1cs::R1cs, wtns},
        groth16::setup::trapdoor,
    };

    #[test]
    fn an_unblinded_a_at_infinity_is_blinded_the_classical_way() {
        let host = Host::for_tests();
        let files = demo::hash_chain::<Bn254>(5, 7);
        let r1cs = R1cs::open(&files.r1cs).unwrap();
        let info = KeyInfo { wires: r1cs.wires, ..KeyInfo::verifying(System::Groth16, r1cs.curve, 1) };
        let witness = Vector::new(wtns::read::<Bn254>(&host, &files.witness, &info).unwrap());
        let sources =
            KeySources::snarkjs(Arc::new(trapdoor::key_with_a_at_infinity::<Bn254>(&r1cs, &witness)), None);
        let key = Zkey::open(&*sources.key).unwrap().proving_key::<Bn254>(&host).unwrap();
        assert!(key.unblinded(&host, &sources, &witness).unwrap().0.proof.a.is_zero());

        let [first, second] = [(); 2].map(|()| {
            let data =
                key.prove(&host, &sources, Arc::new(files.witness.clone()), ProofEncoding::Evm).unwrap().data;
            assert!(key.verifying.verify(&host, &data).unwrap());
            let ProofData::Evm(words) = data else { panic!("another encoding") };
            calldata::read_groth16::<Bn254>(&words).unwrap().0
        });
        assert!(!first.a.is_zero() && first.a != second.a && first.b != second.b && first.c != second.c);
    }
}
