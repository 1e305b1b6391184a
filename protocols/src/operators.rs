//! The engine's operators on callers' own bytes: products of pairings, MSM and NTT.

use ark_ff::{Field, One, PrimeField, Zero};
use proverd_algebra::{Curve, G1, G2, Group, PairingCurve, Point, PrimeLimbs, with_curve};
use proverd_engine::{
    Buffer, Direction, Domain, Element, InG1, InG2, PointElement, ProgramBuilder, Ran, Scalars, Trust,
};

use crate::{
    Claim, Host, Refusal, Result, Source,
    claim::{Equation, MAX_BATCHED_PAIRS},
    error::{refusal, refuse},
    formats::{
        points::{Layout, big_endian, scalar_out_of_range},
        sections::Section,
    },
    limits::{MAX_LOG_DOMAIN, MAX_MSM_TERMS, MAX_PAIRS},
};

const SCALAR_BYTES: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WhichGroup {
    G1,
    G2,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PointEncoding {
    Eip,
    Zcash,
}

impl PointEncoding {
    pub(crate) fn layout(self, curve: Curve) -> Result<Layout, Refusal> {
        match (self, curve) {
            (Self::Eip, _) => Ok(Layout::Eip),
            (Self::Zcash, Curve::Bn254) => {
                refuse!(CurveMismatch, "encoding", "Zcash's encoding is for the BLS curves")
            }
            (Self::Zcash, _) => Ok(Layout::ZCASH),
        }
    }
}

#[derive(Clone, Debug)]
pub enum Operation {
    Pairing(PointEncoding),
    Msm(PointEncoding, WhichGroup),
    /// The root of unity is big-endian.
    Ntt {
        root: Vec<u8>,
        on_odd_coset: bool,
        direction: Direction,
    },
}

/// An operation that suits the size of its input, which is a run of records.
#[derive(Clone, Debug)]
pub struct Computation {
    curve: Curve,
    operation: Operation,
    layout: Layout,
    records: usize,
}

pub struct Computed {
    /// A value in GT, a point, or scalars.
    pub bytes: Vec<u8>,
    /// For a product of pairings.
    pub is_one: bool,
    pub ran: Ran,
}

impl Operation {
    /// What its records are called, which is also their field in a request.
    pub fn input(&self) -> &'static str {
        match self {
            Self::Pairing(_) => "pairs",
            Self::Msm(..) => "terms",
            Self::Ntt { .. } => "values",
        }
    }
}

impl Computation {
    pub fn new(curve: Curve, operation: Operation, input_bytes: u64) -> Result<Self, Refusal> {
        let layout = match operation {
            Operation::Pairing(encoding) | Operation::Msm(encoding, _) => encoding.layout(curve)?,
            Operation::Ntt { .. } => Layout::Eip,
        };
        let g1 = with_curve!(curve, E => layout.point_bytes::<<E as PairingCurve>::G1>());
        let (record, limit) = match operation {
            Operation::Pairing(_) => (3 * g1, MAX_PAIRS),
            Operation::Msm(_, WhichGroup::G1) => (g1 + SCALAR_BYTES, MAX_MSM_TERMS),
            Operation::Msm(_, WhichGroup::G2) => (2 * g1 + SCALAR_BYTES, MAX_MSM_TERMS),
            Operation::Ntt { .. } => (SCALAR_BYTES, 1 << MAX_LOG_DOMAIN),
        };
        let (input, records) = (operation.input(), input_bytes / record as u64);
        if !input_bytes.is_multiple_of(record as u64) {
            refuse!(
                Truncated,
                input,
                "the {input} are truncated, or for another curve: their length of {input_bytes} bytes is not a multiple of {record}"
            );
        } else if records > limit {
            refuse!(LimitExceeded, input, "there are {records} {input}; the limit is {limit}");
        } else if records == 0 && curve != Curve::Bn254 {
            refuse!(Malformed, input, "the input is empty; on {curve} there must be some {input}");
        }
        let computation = Self { curve, operation, layout, records: records as usize };
        with_curve!(curve, E => computation.domain::<E>().map(drop))?;
        Ok(computation)
    }

    /// An upper estimate of the memory that [`Self::run`] takes, its result included.
    pub fn working_bytes(&self, cores: usize) -> u64 {
        let (records, g1) = (self.records as u64, 2 * self.curve.coordinate_bytes() as u64);
        let for_each_core = match self.operation {
            Operation::Msm(..) => records.min(1 << 22) * 12 + records.min(1 << 16) * 200,
            _ => 0,
        };
        let for_each_record = match self.operation {
            Operation::Pairing(_) => 6 * g1,
            Operation::Msm(..) => 2 * (2 * g1 + 32),
            Operation::Ntt { .. } => 4 * 32 + 40,
        };
        records * for_each_record + cores.min(64) as u64 * (for_each_core + (2 << 20))
    }

    /// Whether it is a product of so few pairings that checking it gains from a batch.
    pub fn suits_a_batch(&self) -> bool {
        matches!(self.operation, Operation::Pairing(_)) && self.records <= MAX_BATCHED_PAIRS
    }

    /// That the product of pairings is 1.
    pub fn claim(&self, host: &Host, input: &dyn Source) -> Result<Claim> {
        with_curve!(self.curve, E => {
            Ok(Claim::new::<E>(vec![Equation { pairs: self.pairs::<E>(host, input)?, ..Equation::default() }]))
        })
    }

    pub fn run(&self, host: &Host, input: &dyn Source) -> Result<Computed> {
        with_curve!(self.curve, E => match self.operation {
            Operation::Pairing(_) => self.pairing::<E>(host, input),
            Operation::Msm(_, WhichGroup::G1) => msm::<E, InG1>(host, self.terms(host, input)?, |sum| self.layout.write(sum)),
            Operation::Msm(_, WhichGroup::G2) => msm::<E, InG2>(host, self.terms(host, input)?, |sum| self.layout.write(sum)),
            Operation::Ntt { direction, .. } => self.ntt::<E>(host, input, direction),
        })
    }

    fn decode<T: Clone + Send>(
        &self,
        host: &Host,
        input: &dyn Source,
        blank: T,
        decode: impl Fn(usize, &[u8]) -> Result<T, Refusal> + Sync,
    ) -> Result<Vec<T>> {
        let (mut values, section) =
            (vec![blank; self.records], Section::at(input, self.operation.input(), 0, input.size()));
        section.decode_into(host, &mut values, |index, bytes| Ok(decode(index, bytes)?))?;
        Ok(values)
    }

    fn pairs<E: PairingCurve>(&self, host: &Host, input: &dyn Source) -> Result<Vec<(G1<E>, G2<E>)>> {
        self.decode(host, input, Default::default(), |index, bytes| {
            let (g1, g2) = bytes.split_at(bytes.len() / 3);
            Ok((
                self.layout.read(g1, "pairs", format_args!("the G1 point of pair {index}"))?,
                self.layout.read(g2, "pairs", format_args!("the G2 point of pair {index}"))?,
            ))
        })
    }

    fn pairing<E: PairingCurve>(&self, host: &Host, input: &dyn Source) -> Result<Computed> {
        let ((g1, g2), mut program) = (self.pairs::<E>(host, input)?.into_iter().unzip(), builder::<E>(host));
        let (g1, g2) = (program.input::<InG1>(g1), program.input::<InG2>(g2));
        let miller = program.miller_loop([program.pairs(g1, g2)]);
        let value = program.final_exponentiation(miller);
        finish(host, program, value, |value| {
            (
                value[0].to_base_prime_field_elements().flat_map(|part| big_endian(&part)).collect(),
                value[0].is_one(),
            )
        })
    }

    fn terms<G: Group>(&self, host: &Host, input: &dyn Source) -> Result<Vec<(Point<G>, G::ScalarField)>> {
        self.decode(host, input, Default::default(), |index, bytes| {
            let (point, scalar) = bytes.split_at(bytes.len() - SCALAR_BYTES);
            // The EIPs take any 256-bit scalar.
            let reduced =
                || (self.layout == Layout::Eip).then(|| PrimeField::from_be_bytes_mod_order(scalar));
            let out_of_range = || scalar_out_of_range("terms", format_args!("the scalar of term {index}"));
            Ok((
                self.layout.read(point, "terms", format_args!("the point of term {index}"))?,
                PrimeLimbs::from_be(scalar).or_else(reduced).ok_or_else(out_of_range)?,
            ))
        })
    }

    fn domain<E: PairingCurve>(&self) -> Result<Option<Domain<E>>, Refusal> {
        let Operation::Ntt { root, on_odd_coset, .. } = &self.operation else { return Ok(None) };
        if !self.records.is_power_of_two() {
            refuse!(Malformed, "values", "there are {} values; an NTT takes a power of two", self.records);
        } else if root.len() != SCALAR_BYTES {
            refuse!(
                Malformed,
                "root_of_unity",
                "the root of unity has {} bytes; it should have 32",
                root.len()
            );
        }
        let root =
            E::Fr::from_be(root).ok_or_else(|| scalar_out_of_range("root_of_unity", "the root of unity"))?;
        let domain =
            if *on_odd_coset { Domain::odd_coset } else { Domain::plain }(self.records.ilog2(), root);
        let order = self.records << usize::from(*on_odd_coset);
        domain.map(Some).ok_or_else(|| {
            refusal!(OutOfRange, "root_of_unity", "the root of unity should have order {order}")
        })
    }

    fn ntt<E: PairingCurve>(
        &self,
        host: &Host,
        input: &dyn Source,
        direction: Direction,
    ) -> Result<Computed> {
        let values = self.decode(host, input, E::Fr::zero(), |index, bytes| {
            E::Fr::from_be(bytes).ok_or_else(|| scalar_out_of_range("values", format_args!("value {index}")))
        })?;
        let (mut program, domain) = (builder::<E>(host), self.domain::<E>()?.expect("an NTT has a domain"));
        let values = program.input::<Scalars>(values);
        let values = program.ntt(values, &domain, direction);
        finish(host, program, values, |values| {
            let mut bytes = vec![[0; SCALAR_BYTES]; values.len()];
            // Once cancelled, the result is not read.
            let _ = host.cores.map_chunks(&host.cancel, &mut bytes, |start, words| {
                words
                    .iter_mut()
                    .zip(&values[start..])
                    .for_each(|(word, value)| word.copy_from_slice(&big_endian(value)));
            });
            (bytes.into_flattened(), false)
        })
    }
}

/// A host with one core is one of several that share the machine.
fn builder<E: PairingCurve>(host: &Host) -> ProgramBuilder<E> {
    ProgramBuilder::serial(host.cores.count() == 1).needing(Trust::TRUSTED)
}

fn msm<E: PairingCurve, K: PointElement<E>>(
    host: &Host,
    terms: Vec<(K::Value, E::Fr)>,
    write: impl Fn(&K::Value) -> Vec<u8>,
) -> Result<Computed> {
    let ((bases, scalars), mut program) = (terms.into_iter().unzip(), builder::<E>(host));
    let (bases, scalars) = (program.input::<K>(bases), program.input::<Scalars>(scalars));
    let sum = program.msm(bases, scalars);
    finish(host, program, sum, |sum| (write(&sum[0]), false))
}

fn finish<E: PairingCurve, K: Element<E>>(
    host: &Host,
    mut program: ProgramBuilder<E>,
    result: Buffer<K>,
    encode: impl FnOnce(&[K::Value]) -> (Vec<u8>, bool),
) -> Result<Computed> {
    let output = program.output(result);
    let outcome = host.engine.submit(program.finish(), &host.cancel).wait()?;
    let (bytes, is_one) = encode(output.read(&outcome));
    host.cancel.check()?;
    Ok(Computed { bytes, is_one, ran: outcome.report.ran })
}
