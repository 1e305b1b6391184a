//! The vectors that programs take and give.

use std::{
    any::Any,
    fmt,
    marker::PhantomData,
    ops::{Deref, Range},
    sync::Arc,
};

use ark_ff::Field;
use parking_lot::Mutex;
use proverd_algebra::{Curve, G1, G2, Group, PairingCurve, Point, jubjub};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Scalar,
    G1,
    G2,
    Fq12,
    Fq,
    /// This and the next are on BLS12-381 only.
    Jubjub,
    JubjubScalar,
}

impl Kind {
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
    const KIND: Kind;
    type Value: Copy + fmt::Debug + Eq + Send + Sync + 'static;
}

pub trait PointElement<E: PairingCurve>: Element<E, Value = Point<Self::Group>> {
    type Group: Group<ScalarField = E::Fr>;
}

macro_rules! elements {
    ($($marker:ident: $kind:ident, $value:ty;)*) => {$(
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
pub struct Data(Arc<Shared>, Range<usize>);

struct Shared {
    values: Box<Erased>,
    attachments: Mutex<Vec<(AttachmentKey, Arc<Erased>)>>,
}

impl Data {
    pub fn new<T: Send + Sync + 'static>(values: Vec<T>) -> Self {
        let whole = 0..values.len();
        Self(Arc::new(Shared { values: Box::new(values), attachments: Mutex::default() }), whole)
    }

    /// A part, which shares the values and has attachments of its own.
    pub fn view(&self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.1.len(), "the view is out of bounds");
        Self(self.0.clone(), self.1.start + range.start..self.1.start + range.end)
    }

    /// Panics if the values are of another type, which a [`crate::ProgramBuilder`] rules out.
    pub fn values<T: 'static>(&self) -> &[T] {
        &self.0.values.downcast_ref::<Vec<T>>().expect("a buffer holds its step's kind")[self.1.clone()]
    }

    /// The values, copied only if someone else holds them too.
    pub fn into_values<T: Clone + 'static>(self) -> Vec<T> {
        match Arc::try_unwrap(self.0) {
            Ok(shared) => {
                let mut values: Vec<T> = *shared.values.downcast().expect("a buffer holds its step's kind");
                values.truncate(self.1.end);
                values.drain(..self.1.start);
                values
            }
            Err(shared) => Self(shared, self.1).values().to_vec(),
        }
    }

    /// The attachment of this type and key. The first caller builds it while later ones wait.
    pub fn attachment<A: Send + Sync + 'static, Error>(
        &self,
        key: u64,
        build: impl FnOnce() -> Result<A, Error>,
    ) -> Result<Arc<A>, Error> {
        let (mut attachments, key) = (self.0.attachments.lock(), (key, self.1.clone()));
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

/// The points shift·rootⁱ of an NTT. Devices attach their twiddle factors to it.
#[derive(Clone)]
pub struct Domain<E> {
    pub(crate) root_and_shift: Vector<E, Scalars>,
    pub(crate) size: usize,
}

impl<E: PairingCurve> Domain<E> {
    /// The powers of `root`, if its order is exactly 2^`log_size`.
    pub fn plain(log_size: u32, root: E::Fr) -> Option<Self> {
        has_order(root, log_size).then(|| Self::new(log_size, root, E::Fr::ONE))
    }

    /// The odd powers of `root`, if its order is exactly 2^(`log_size` + 1).
    pub fn odd_coset(log_size: u32, root: E::Fr) -> Option<Self> {
        has_order(root, log_size.checked_add(1)?).then(|| Self::new(log_size, root.square(), root))
    }

    fn new(log_size: u32, root: E::Fr, shift: E::Fr) -> Self {
        Self { root_and_shift: Vector::new(vec![root, shift]), size: 1 << log_size }
    }

    pub fn size(&self) -> usize {
        self.size
    }
}

pub(crate) fn has_order<F: Field>(root: F, log_order: u32) -> bool {
    match log_order {
        0 => root == F::ONE,
        1..usize::BITS => root.pow([1 << (log_order - 1)]) == -F::ONE,
        _ => false,
    }
}
