//! Points and scalars in the binary layouts of gnark, arkworks, Zcash and the EIPs.

use std::fmt::Display;

use ark_ec::AffineRepr;
use ark_ff::{BigInteger, Field, PrimeField, Zero};
use proverd_algebra::{BaseField, Curve, Group, Point, PrimeLimbs, curve_point, decompressed_point};

use crate::{
    Refusal,
    error::{refusal, refuse},
};

type Result<T> = std::result::Result<T, Refusal>;
/// The prime field under the coordinates of a group.
pub(crate) type Coordinate<G> = <<G as ark_ec::CurveConfig>::BaseField as Field>::BasePrimeField;

/// The size of a scalar, on every curve.
pub const SCALAR_BYTES: usize = 32;
/// The size of a compressed point of G1 on the BLS curves.
pub(crate) const COMPRESSED_G1_BYTES: usize = 48;
/// The size of a compressed point of G2 on the BLS curves.
pub(crate) const COMPRESSED_G2_BYTES: usize = 96;
/// The size to which EIP-2537 pads each number.
const PADDED_WORD_BYTES: usize = 64;
/// The size of the largest point, which is one of G2 in EIP-2537.
const MAX_POINT_BYTES: usize = 4 * PADDED_WORD_BYTES;

/// One of the two groups that a pairing takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WhichGroup {
    /// The group over the base field.
    G1,
    /// The group over its quadratic extension.
    G2,
}

/// The encodings of points that a caller can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PointEncoding {
    /// Uncompressed, as Ethereum's precompiles take them.
    Eip,
    /// Compressed, as Zcash and BLS signatures have them.
    Zcash,
}

impl PointEncoding {
    /// Returns the layout of this encoding on a curve, if it has one there.
    pub(crate) fn layout(self, curve: Curve) -> Result<Layout> {
        match (self, curve) {
            (Self::Eip, _) => Ok(Layout::Eip),
            (Self::Zcash, Curve::Bn254) => {
                refuse!(CurveMismatch, "encoding", "Zcash's encoding is for the BLS curves")
            }
            (Self::Zcash, _) => Ok(Layout::ZCASH),
        }
    }
}

/// How a point is laid out in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    /// Big-endian, with c1 before c0 and flags in the first byte: two bits on BN254 and three on the
    /// BLS curves. It is gnark's, and on those curves Zcash's.
    FlagsFirst { compressed: bool },
    /// Little-endian, with c0 before c1 and two flag bits in the last byte.
    FlagsLast { compressed: bool },
    /// Big-endian words with no flags, and zeros for infinity. BN254 has c1 before c0 (EIP-197); the
    /// BLS curves have c0 first, and 16 zero bytes before each word (EIP-2537).
    Eip,
}

/// What a point's flags say.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Infinity,
    Whole,
    Compressed { has_larger_y: bool },
}

/// Whether the curve is BN254, whose modulus leaves two bits for flags where the others leave three.
fn is_narrow<G: Group>() -> bool {
    Coordinate::<G>::BYTES == 32
}

impl Layout {
    /// Zcash's compressed points, on the BLS curves.
    pub const ZCASH: Self = Self::FlagsFirst { compressed: true };

    /// Returns the layout of one of gnark's points, which each say whether they are compressed.
    pub fn of_gnark<G: Group>(first_byte: u8) -> Self {
        let compression_bits = if is_narrow::<G>() { 0xc0 } else { 0x80 };
        Self::FlagsFirst { compressed: first_byte & compression_bits != 0 }
    }

    fn is_compressed(self) -> bool {
        matches!(self, Self::FlagsFirst { compressed: true } | Self::FlagsLast { compressed: true })
    }

    /// The size of one coefficient of a coordinate.
    fn word_bytes<G: Group>(self) -> usize {
        if self == Self::Eip && !is_narrow::<G>() { PADDED_WORD_BYTES } else { Coordinate::<G>::BYTES }
    }

    fn coordinate_bytes<G: Group>(self) -> usize {
        self.word_bytes::<G>() * G::BaseField::DEGREE
    }

    /// The size of a point.
    pub fn point_bytes<G: Group>(self) -> usize {
        let coordinates = if self.is_compressed() { 1 } else { 2 };
        coordinates * self.coordinate_bytes::<G>()
    }

    /// Where in a coordinate its coefficient of this index stands.
    fn word_index<G: Group>(self, coefficient: usize) -> usize {
        let c1_is_first = matches!(self, Self::FlagsFirst { .. }) || self == Self::Eip && is_narrow::<G>();
        if c1_is_first { G::BaseField::DEGREE - 1 - coefficient } else { coefficient }
    }

    /// The index of the byte with the flags, and their mask.
    fn flag_bits<G: Group>(self) -> (usize, u8) {
        match self {
            Self::FlagsFirst { .. } => (0, if is_narrow::<G>() { 0xc0 } else { 0xe0 }),
            Self::FlagsLast { .. } => (self.point_bytes::<G>() - 1, 0xc0),
            Self::Eip => (0, 0),
        }
    }

    /// The meaning of each allowed value of the flags. The first for a form is the one to write.
    fn forms<G: Group>(self) -> &'static [(u8, Form)] {
        use Form::{Infinity, Whole};
        const SMALLER: Form = Form::Compressed { has_larger_y: false };
        const LARGER: Form = Form::Compressed { has_larger_y: true };
        match (self, is_narrow::<G>()) {
            (Self::Eip, _) | (Self::FlagsFirst { compressed: false }, true) => &[(0, Whole), (0, Infinity)],
            (Self::FlagsFirst { compressed: true }, true) => {
                &[(0x80, SMALLER), (0xc0, LARGER), (0x40, Infinity)]
            }
            (Self::FlagsFirst { compressed: true }, false) => {
                &[(0x80, SMALLER), (0xa0, LARGER), (0xc0, Infinity)]
            }
            (Self::FlagsFirst { compressed: false }, false) => &[(0, Whole), (0x40, Infinity)],
            (Self::FlagsLast { compressed: true }, _) => &[(0, SMALLER), (0x80, LARGER), (0x40, Infinity)],
            // arkworks writes the sign of y here too, and never reads it.
            (Self::FlagsLast { compressed: false }, _) => &[(0, Whole), (0x80, Whole), (0x40, Infinity)],
        }
    }

    /// Reads a point of the subgroup, from exactly [`Self::point_bytes`].
    pub fn read<G: Group>(self, bytes: &[u8], input: &'static str, name: impl Display) -> Result<Point<G>> {
        let point = self.read_on_curve(bytes, input, &name)?;
        if !G::in_subgroup(&point) {
            refuse!(NotInSubgroup, input, "{name} is outside the subgroup");
        }
        Ok(point)
    }

    /// Reads a point of the curve, and leaves the check of its subgroup to the caller.
    pub fn read_on_curve<G: Group>(
        self,
        bytes: &[u8],
        input: &'static str,
        name: impl Display,
    ) -> Result<Point<G>> {
        let mut buffer = [0; MAX_POINT_BYTES];
        let (flags, unflagged) = self.split_flags::<G>(bytes, &mut buffer);

        let forms = self.forms::<G>();
        if forms.contains(&(flags, Form::Infinity)) && unflagged.iter().all(|&byte| byte == 0) {
            return Ok(Point::<G>::zero());
        }
        let finite = forms.iter().find(|&&(bits, form)| bits == flags && form != Form::Infinity);
        let Some(&(_, form)) = finite else {
            refuse!(
                Malformed,
                input,
                "{name} is no point of this curve and encoding: its flag bits are wrong"
            );
        };
        let (x, y) = unflagged.split_at(self.coordinate_bytes::<G>());
        let x = self.read_coordinate::<G>(x, input, &name)?;
        let point = match form {
            Form::Compressed { has_larger_y } => decompressed_point(x, has_larger_y),
            _ => curve_point(x, self.read_coordinate::<G>(y, input, &name)?),
        };
        point.map_err(|_| refusal!(NotOnCurve, input, "{name} is not on the curve"))
    }

    /// Reads the x of a finite compressed point, and whether its y is the larger. Nothing more is checked.
    pub fn read_x<G: Group>(self, bytes: &[u8]) -> Option<(G::BaseField, bool)> {
        let mut buffer = [0; MAX_POINT_BYTES];
        let (flags, unflagged) = self.split_flags::<G>(bytes, &mut buffer);
        let &(_, form) = self.forms::<G>().iter().find(|&&(bits, _)| bits == flags)?;
        let Form::Compressed { has_larger_y } = form else { return None };
        Some((self.read_coordinate::<G>(unflagged, "", "").ok()?, has_larger_y))
    }

    /// Returns a point's flags, and a copy of its bytes without them.
    fn split_flags<'a, G: Group>(
        self,
        bytes: &[u8],
        buffer: &'a mut [u8; MAX_POINT_BYTES],
    ) -> (u8, &'a [u8]) {
        let unflagged = &mut buffer[..self.point_bytes::<G>()];
        unflagged.copy_from_slice(bytes);
        let (place, mask) = self.flag_bits::<G>();
        unflagged[place] &= !mask;
        (bytes[place] & mask, unflagged)
    }

    /// Reads one coordinate of the point `name`, from bytes without flags.
    fn read_coordinate<G: Group>(
        self,
        bytes: &[u8],
        input: &'static str,
        name: impl Display,
    ) -> Result<G::BaseField> {
        let word_bytes = self.word_bytes::<G>();
        G::BaseField::try_from_parts(|coefficient| {
            let word = &bytes[self.word_index::<G>(coefficient) * word_bytes..][..word_bytes];
            self.read_word(word).ok_or_else(|| {
                refusal!(
                    OutOfRange,
                    input,
                    "{name} is out of range: a coordinate is not below the modulus of this curve's field"
                )
            })
        })
    }

    /// Reads one coefficient, or returns `None` if it is out of range.
    fn read_word<F: PrimeLimbs>(self, word: &[u8]) -> Option<F> {
        let (padding, digits) = word.split_at(word.len() - F::BYTES);
        if padding.iter().any(|&byte| byte != 0) {
            None
        } else if self.is_little_endian() {
            F::from_le(digits)
        } else {
            F::from_be(digits)
        }
    }

    fn is_little_endian(self) -> bool {
        matches!(self, Self::FlagsLast { .. })
    }

    /// Writes a point.
    pub fn write<G: Group>(self, point: &Point<G>) -> Vec<u8> {
        let mut bytes = vec![0; self.point_bytes::<G>()];
        // A compressed point has room for x alone.
        let rooms = bytes.chunks_mut(self.coordinate_bytes::<G>());
        for (coordinate, room) in [point.x, point.y].iter().zip(rooms) {
            self.write_coordinate::<G>(coordinate, room);
        }
        let form = if point.x.is_zero() && point.y.is_zero() {
            Form::Infinity
        } else if self.is_compressed() {
            Form::Compressed { has_larger_y: point.y > -point.y }
        } else {
            Form::Whole
        };
        if let Some(&(flags, _)) = self.forms::<G>().iter().find(|&&(_, each)| each == form) {
            let (place, _) = self.flag_bits::<G>();
            bytes[place] |= flags;
        }
        bytes
    }

    fn write_coordinate<G: Group>(self, coordinate: &G::BaseField, out: &mut [u8]) {
        let word_bytes = self.word_bytes::<G>();
        for (coefficient, value) in coordinate.to_base_prime_field_elements().enumerate() {
            let word = &mut out[self.word_index::<G>(coefficient) * word_bytes..][..word_bytes];
            word[..Coordinate::<G>::BYTES].copy_from_slice(&value.into_bigint().to_bytes_le());
            if !self.is_little_endian() {
                word.reverse();
            }
        }
    }
}

/// Returns the big-endian bytes of a field element.
pub(crate) fn big_endian<F: PrimeField>(value: &F) -> Vec<u8> {
    value.into_bigint().to_bytes_be()
}

/// The refusal of a scalar that is not below the groups' order.
pub(crate) fn scalar_out_of_range(input: &'static str, name: impl Display) -> Refusal {
    refusal!(OutOfRange, input, "{name} is out of range: it is not below the order of this curve's groups")
}
