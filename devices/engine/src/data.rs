//! The vectors that programs take and give.

use std::{
    any::Any,
    fmt,
    marker::PhantomData,
    ops::{Deref, Range},
    sync::Arc,
};

use parking_lot::Mutex;
use proverd_algebra::{Curve, G1, G2, Group, PairingCurve, Point, jubjub};

/// What the elements of a buffer are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// An element of the curve's scalar field.
    Scalar,
    /// An affine point of G1.
    G1,
    /// An affine point of G2.
    G2,
    /// An element of the field that pairings map into.
    Fq12,
    /// An element of the curve's base field.
    Fq,
    /// A point of Jubjub. It exists on BLS12-381 only.
    Jubjub,
    /// A scalar of Jubjub's subgroup of prime order. It exists on BLS12-381 only.
    JubjubScalar,
}

impl Kind {
    /// The size of one element on this curve.
    pub fn bytes(self, curve: Curve) -> usize {
        match self {
            Self::Scalar | Self::JubjubScalar => 32,
            Self::Jubjub => 64,
            Self::Fq => curve.coordinate_bytes(),
            Self::G1 => 2 * curve.coordinate_bytes(),
            Self::G2 => 4 * curve.coordinate_bytes(),
            Self::Fq12 => 12 * curve.coordinate_bytes(),
        }
    }
}

/// A [`Kind`] as a type.
pub trait Element<E: PairingCurve>: 'static {
    /// The kind that this type stands for.
    const KIND: Kind;
    /// The Rust type of one element.
    type Value: Copy + fmt::Debug + Eq + Send + Sync + 'static;
}

/// An [`Element`] that is a point of G1 or G2.
pub trait PointElement<E: PairingCurve>: Element<E, Value = Point<Self::Group>> {
    /// The group that the points are in.
    type Group: Group<ScalarField = E::Fr>;
}

macro_rules! elements {
    ($($marker:ident: $kind:ident, $value:ty;)*) => {$(
        #[doc = concat!("[`Kind::", stringify!($kind), "`] as a type.")]
        pub enum $marker {}

        impl<E: PairingCurve> Element<E> for $marker {
            const KIND: Kind = Kind::$kind;
            type Value = $value;
        }
    )*};
}

elements! {
    Scalars: Scalar, E::Fr;
    InG1: G1, G1<E>;
    InG2: G2, G2<E>;
    InFq12: Fq12, E::Fq12;
    InFq: Fq, E::Fq;
    InJubjub: Jubjub, jubjub::Point;
    JubjubScalars: JubjubScalar, jubjub::Scalar;
}

impl<E: PairingCurve> PointElement<E> for InG1 {
    type Group = E::G1;
}

impl<E: PairingCurve> PointElement<E> for InG2 {
    type Group = E::G2;
}

type Erased = dyn Any + Send + Sync;
/// A device's own number for it, and the view that it belongs to.
type AttachmentKey = (u64, Range<usize>);

/// An immutable vector of any curve and kind. Clones share it.
///
/// A vector stays resident for as long as someone holds a clone: what a device has attached to it,
/// such as a table or a handle to its own copy, is dropped with the last one.
#[derive(Clone)]
pub struct Data {
    shared: Arc<Shared>,
    /// The part of the shared values that this view shows.
    range: Range<usize>,
}

struct Shared {
    /// A `Vec` of the elements' type.
    values: Box<Erased>,
    attachments: Mutex<Vec<(AttachmentKey, Arc<Erased>)>>,
}

impl Data {
    /// Takes the values without copying them.
    pub fn new<T: Send + Sync + 'static>(values: Vec<T>) -> Self {
        let range = 0..values.len();
        let shared = Shared { values: Box::new(values), attachments: Mutex::default() };
        Self { shared: Arc::new(shared), range }
    }

    /// A part of the vector, which shares the values and has attachments of its own.
    pub fn view(&self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.range.len(), "the view is out of bounds");
        let offset = self.range.start;
        Self { shared: self.shared.clone(), range: offset + range.start..offset + range.end }
    }

    /// Borrows the values. Panics if they are of another type, which a [`crate::ProgramBuilder`] rules out.
    pub fn values<T: 'static>(&self) -> &[T] {
        let all = self.shared.values.downcast_ref::<Vec<T>>().expect("a buffer holds its step's kind");
        &all[self.range.clone()]
    }

    /// The values, copied only if someone else holds them too.
    pub fn into_values<T: Clone + 'static>(self) -> Vec<T> {
        let Self { shared, range } = self;
        match Arc::try_unwrap(shared) {
            Ok(shared) => {
                let mut values: Vec<T> = *shared.values.downcast().expect("a buffer holds its step's kind");
                values.truncate(range.end);
                values.drain(..range.start);
                values
            }
            Err(shared) => Self { shared, range }.values().to_vec(),
        }
    }

    /// The attachment of this type and key. The first caller builds it while later ones wait.
    pub fn attachment<A: Send + Sync + 'static, Error>(
        &self,
        key: u64,
        build: impl FnOnce() -> Result<A, Error>,
    ) -> Result<Arc<A>, Error> {
        let key = (key, self.range.clone());
        let mut attachments = self.shared.attachments.lock();
        let mut with_key = attachments.iter().filter(|(held, _)| *held == key);
        if let Some(found) = with_key.find_map(|(_, attachment)| attachment.clone().downcast().ok()) {
            return Ok(found);
        }
        let built = Arc::new(build()?);
        attachments.push((key, built.clone()));
        Ok(built)
    }
}

/// The values may be secret, so they are never printed.
impl fmt::Debug for Data {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Data(..)")
    }
}

/// [`Data`] whose curve and kind are known.
pub struct Vector<E, K>(pub(crate) Data, PhantomData<fn() -> (E, K)>);

impl<E: PairingCurve, K: Element<E>> Vector<E, K> {
    /// Takes the values without copying them.
    pub fn new(values: Vec<K::Value>) -> Self {
        Self(Data::new(values), PhantomData)
    }
}

impl<E, K> Clone for Vector<E, K> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<E: PairingCurve, K: Element<E>> Deref for Vector<E, K> {
    type Target = [K::Value];

    fn deref(&self) -> &[K::Value] {
        self.0.values()
    }
}
