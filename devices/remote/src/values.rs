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

fn write_elements<F: Field>(data: &Data, bytes: &mut Vec<u8>) {
    for value in data.values::<F>() {
        write(value, bytes);
    }
}

fn write_points<G: Group>(data: &Data, bytes: &mut Vec<u8>) {
    for point in data.values::<Point<G>>() {
        write(&point.x, bytes);
        write(&point.y, bytes);
    }
}

/// Encodes a vector in chunks of whole elements. Each is encoded only when it is asked for.
pub(crate) fn chunks(curve: Curve, kind: Kind, len: usize, data: Data) -> impl Iterator<Item = Bytes> {
    let per_chunk = CHUNK_BYTES / kind.bytes(curve);
    (0..len).step_by(per_chunk).map(move |start| {
        let part = data.view(start..len.min(start + per_chunk));
        let mut bytes = Vec::with_capacity(per_chunk.min(len) * kind.bytes(curve));
        with_curve!(curve, E => match kind {
            Kind::Scalar => write_elements::<<E as PairingCurve>::Fr>(&part, &mut bytes),
            Kind::G1 => write_points::<<E as PairingCurve>::G1>(&part, &mut bytes),
            Kind::G2 => write_points::<<E as PairingCurve>::G2>(&part, &mut bytes),
            Kind::Fq12 => write_elements::<<E as PairingCurve>::Fq12>(&part, &mut bytes),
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

/// Reads a point without checking it: the daemon has checked its own, and does not trust a worker's anyway.
fn read_point<G: Group>(bytes: &[u8]) -> Option<Point<G>> {
    let (x, y) = bytes.split_at(bytes.len() / 2);
    Some(Point::<G>::new_unchecked(read(x)?, read(y)?))
}

/// A growing vector, whose type of element is known only at run time.
trait VectorBuilder: Send {
    /// Reads and appends one element. Returns `None` if it is out of range.
    fn push(&mut self, element: &[u8]) -> Option<()>;

    fn into_data(self: Box<Self>) -> Data;
}

struct TypedBuilder<T> {
    values: Vec<T>,
    read: fn(&[u8]) -> Option<T>,
}

impl<T: Send + Sync + 'static> VectorBuilder for TypedBuilder<T> {
    fn push(&mut self, element: &[u8]) -> Option<()> {
        let value = (self.read)(element)?;
        self.values.push(value);
        Some(())
    }

    fn into_data(self: Box<Self>) -> Data {
        Data::new(self.values)
    }
}

fn builder<T: Send + Sync + 'static>(len: usize, read: fn(&[u8]) -> Option<T>) -> Box<dyn VectorBuilder> {
    Box::new(TypedBuilder { values: Vec::with_capacity(len), read })
}

/// A reader of one vector, from chunks that are cut anywhere.
pub(crate) struct Decoder {
    values: Box<dyn VectorBuilder>,
    element_bytes: usize,
    missing_bytes: usize,
    /// The start of an element whose end is in a later chunk.
    partial: Vec<u8>,
}

impl Decoder {
    /// Allocates room for `len` elements. The caller has made sure that there is memory for them.
    pub fn new(curve: Curve, kind: Kind, len: usize) -> Self {
        let values = with_curve!(curve, E => match kind {
            Kind::Scalar => builder::<<E as PairingCurve>::Fr>(len, read),
            Kind::G1 => builder::<G1<E>>(len, read_point),
            Kind::G2 => builder::<G2<E>>(len, read_point),
            Kind::Fq12 => builder::<<E as PairingCurve>::Fq12>(len, read),
            Kind::Fq | Kind::Jubjub | Kind::JubjubScalar => unreachable!("no message can name it"),
        });
        Self {
            values,
            element_bytes: kind.bytes(curve),
            missing_bytes: len * kind.bytes(curve),
            partial: Vec::new(),
        }
    }

    /// Reads the next chunk. After an error, the decoder is of no more use.
    pub fn push(&mut self, bytes: &[u8]) -> Result<(), Status> {
        if bytes.len() > self.missing_bytes {
            return Err(Status::invalid_argument("a vector is longer than its length"));
        }
        self.missing_bytes -= bytes.len();
        self.partial.extend_from_slice(bytes);
        let whole = self.partial.len() - self.partial.len() % self.element_bytes;
        for element in self.partial[..whole].chunks(self.element_bytes) {
            if self.values.push(element).is_none() {
                return Err(Status::invalid_argument("a value of a vector is out of range"));
            }
        }
        self.partial.drain(..whole);
        Ok(())
    }

    /// Returns the vector, if all of it has come.
    pub fn finish(self) -> Result<Data, Status> {
        match self.missing_bytes {
            0 => Ok(self.values.into_data()),
            missing => Err(Status::invalid_argument(format!("a vector is truncated by {missing} bytes"))),
        }
    }
}
