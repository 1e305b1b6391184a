//! Vectors as bytes: little-endian integers below their moduli, lowest coefficient first.

use ark_ff::{BigInteger, Field, PrimeField};
use bytes::Bytes;
use proverd_algebra::{G1, G2, Group, PairingCurve, Point, PrimeLimbs, with_curve};
use proverd_engine::{Curve, Data, Kind};
use tonic::Status;

const CHUNK_BYTES: usize = 256 << 10;

fn write<F: Field>(value: &F, bytes: &mut Vec<u8>) {
    for part in value.to_base_prime_field_elements() {
        bytes.extend(part.into_bigint().as_ref().iter().flat_map(|limb| limb.to_le_bytes()));
    }
}

fn write_points<G: Group>(data: &Data, bytes: &mut Vec<u8>) {
    data.values::<Point<G>>()
        .iter()
        .flat_map(|point| [&point.x, &point.y])
        .for_each(|value| write(value, bytes));
}

/// Each is encoded only when it is asked for.
pub(crate) fn chunks(curve: Curve, kind: Kind, len: usize, data: Data) -> impl Iterator<Item = Bytes> {
    let per_chunk = CHUNK_BYTES / kind.bytes(curve);
    (0..len).step_by(per_chunk).map(move |start| {
        let part = data.view(start..len.min(start + per_chunk));
        let mut bytes = Vec::with_capacity(per_chunk.min(len) * kind.bytes(curve));
        with_curve!(curve, E => match kind {
            Kind::Scalar => part.values::<<E as PairingCurve>::Fr>().iter().for_each(|value| write(value, &mut bytes)),
            Kind::G1 => write_points::<<E as PairingCurve>::G1>(&part, &mut bytes),
            Kind::G2 => write_points::<<E as PairingCurve>::G2>(&part, &mut bytes),
            Kind::Fq12 => part.values::<<E as PairingCurve>::Fq12>().iter().for_each(|value| write(value, &mut bytes)),
            Kind::Fq | Kind::Jubjub | Kind::JubjubScalar => unreachable!("only local operators take it"),
        });
        bytes.into()
    })
}

fn read<F: Field<BasePrimeField: PrimeLimbs>>(bytes: &[u8]) -> Option<F> {
    let size = 8 * <F::BasePrimeField as PrimeField>::BigInt::NUM_LIMBS;
    // A part that is out of range ends the list early, and a short list is refused.
    F::from_base_prime_field_elems(bytes.chunks(size).map_while(PrimeLimbs::from_le))
}

/// Points are not checked: the daemon has checked its own, and does not trust a worker's anyway.
fn read_point<G: Group>(bytes: &[u8]) -> Option<Point<G>> {
    let (x, y) = bytes.split_at(bytes.len() / 2);
    Some(Point::<G>::new_unchecked(read(x)?, read(y)?))
}

trait Values: Send {
    fn push(&mut self, element: &[u8]) -> Option<()>;

    fn into_data(self: Box<Self>) -> Data;
}

struct Typed<T>(Vec<T>, fn(&[u8]) -> Option<T>);

impl<T: Send + Sync + 'static> Values for Typed<T> {
    fn push(&mut self, element: &[u8]) -> Option<()> {
        self.1(element).map(|value| self.0.push(value))
    }

    fn into_data(self: Box<Self>) -> Data {
        Data::new(self.0)
    }
}

/// Takes chunks that are cut anywhere.
pub(crate) struct Decoder {
    values: Box<dyn Values>,
    element_bytes: usize,
    missing_bytes: usize,
    partial: Vec<u8>,
}

impl Decoder {
    /// The caller has made sure that there is memory for `len` elements.
    pub fn new(curve: Curve, kind: Kind, len: usize) -> Self {
        let values: Box<dyn Values> = with_curve!(curve, E => match kind {
            Kind::Scalar => Box::new(Typed::<<E as PairingCurve>::Fr>(Vec::with_capacity(len), read)),
            Kind::G1 => Box::new(Typed::<G1<E>>(Vec::with_capacity(len), read_point)),
            Kind::G2 => Box::new(Typed::<G2<E>>(Vec::with_capacity(len), read_point)),
            Kind::Fq12 => Box::new(Typed::<<E as PairingCurve>::Fq12>(Vec::with_capacity(len), read)),
            Kind::Fq | Kind::Jubjub | Kind::JubjubScalar => unreachable!("no message can name it"),
        });
        Self {
            values,
            element_bytes: kind.bytes(curve),
            missing_bytes: len * kind.bytes(curve),
            partial: Vec::new(),
        }
    }

    pub fn push(&mut self, bytes: &[u8]) -> Result<(), Status> {
        let missing = self.missing_bytes.checked_sub(bytes.len());
        self.missing_bytes =
            missing.ok_or_else(|| Status::invalid_argument("a vector is longer than its length"))?;
        self.partial.extend_from_slice(bytes);
        let whole = self.partial.len() - self.partial.len() % self.element_bytes;
        let pushed = self.partial[..whole]
            .chunks(self.element_bytes)
            .try_for_each(|element| self.values.push(element));
        self.partial.drain(..whole);
        pushed.ok_or_else(|| Status::invalid_argument("a value of a vector is out of range"))
    }

    pub fn finish(self) -> Result<Data, Status> {
        match self.missing_bytes {
            0 => Ok(self.values.into_data()),
            missing => Err(Status::invalid_argument(format!("a vector is truncated by {missing} bytes"))),
        }
    }
}
