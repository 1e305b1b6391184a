//! Building a [`Program`], with curves and kinds checked by the compiler.
//!
//! Lengths that do not match are a fault of the calling protocol, not of a user, and panic.

use std::{marker::PhantomData, ops::Range};

use proverd_algebra::{Bls12_381, PairingCurve};

use crate::{
    data::{Data, Element, InFq, InFq12, InG1, InG2, InJubjub, JubjubScalars, PointElement, Scalars, Vector},
    domain::Domain,
    program::{BufferId, Direction, Op, Pairs, Program, Step},
    report::Outcome,
    trust::Trust,
};

/// A buffer of the program that is being built, whose elements are of the kind `K`.
pub struct Buffer<K>(BufferId, PhantomData<fn() -> K>);

impl<K> Clone for Buffer<K> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K> Copy for Buffer<K> {}

/// The place of a result in the program's [`Outcome`].
pub struct Output<E, K>(usize, PhantomData<fn() -> (E, K)>);

impl<E: PairingCurve, K: Element<E>> Output<E, K> {
    /// Borrows this output's values.
    pub fn read<'a>(&self, outcome: &'a Outcome) -> &'a [K::Value] {
        outcome.outputs[self.0].values()
    }

    /// Moves this output's values out, and leaves it empty.
    pub fn take(&self, outcome: &mut Outcome) -> Vec<K::Value> {
        let empty = Data::new(Vec::<K::Value>::new());
        std::mem::replace(&mut outcome.outputs[self.0], empty).into_values()
    }
}

/// Builds a program on the curve `E`, one step at a time.
pub struct ProgramBuilder<E>(Program, PhantomData<E>);

impl<E: PairingCurve> Default for ProgramBuilder<E> {
    fn default() -> Self {
        let empty = Program {
            curve: E::CURVE,
            steps: Vec::new(),
            outputs: Vec::new(),
            is_serial: false,
            needs: Trust::ALL,
        };
        Self(empty, PhantomData)
    }
}

impl<E: PairingCurve> ProgramBuilder<E> {
    /// Starts a program that is serial or not.
    ///
    /// The CPU runs a serial program on the thread that waits for it, and never behind a large proof. That
    /// suits a caller that is one of several which already fill the cores.
    pub fn serial(is_serial: bool) -> Self {
        Self(Program { is_serial, ..Self::default().0 }, PhantomData)
    }

    /// States what a device must be allowed. Without this, a program runs only on a device that is allowed
    /// everything.
    pub fn needing(self, needs: Trust) -> Self {
        Self(Program { needs, ..self.0 }, PhantomData)
    }

    fn push<K: Element<E>>(&mut self, op: Op, len: usize) -> Buffer<K> {
        self.0.steps.push(Step { op, kind: K::KIND, len, is_resident: false });
        Buffer(self.0.steps.len() - 1, PhantomData)
    }

    fn len<K>(&self, buffer: Buffer<K>) -> usize {
        self.0.steps[buffer.0].len
    }

    /// The length of both buffers. Panics if they differ.
    fn common_len<A, B>(&self, a: Buffer<A>, b: Buffer<B>) -> usize {
        assert_eq!(self.len(a), self.len(b), "the operands differ in length");
        self.len(a)
    }

    /// Adds values that are given with the call.
    pub fn input<K: Element<E>>(&mut self, values: Vec<K::Value>) -> Buffer<K> {
        self.shared(&Vector::<E, K>::new(values))
    }

    /// Adds values that the caller goes on using, but that a device must not keep.
    pub fn shared<K: Element<E>>(&mut self, vector: &Vector<E, K>) -> Buffer<K> {
        self.push(Op::Input(vector.0.clone()), vector.len())
    }

    /// Adds values that outlive the program, and that a device may keep.
    pub fn resident<K: Element<E>>(&mut self, vector: &Vector<E, K>) -> Buffer<K> {
        let buffer = self.shared(vector);
        self.0.steps[buffer.0].is_resident = true;
        buffer
    }

    /// Transforms between coefficients and values on `domain`. Coefficients and values are both in natural
    /// order.
    pub fn ntt(
        &mut self,
        values: Buffer<Scalars>,
        domain: &Domain<E>,
        direction: Direction,
    ) -> Buffer<Scalars> {
        let len = domain.size;
        assert_eq!(self.len(values), len, "an NTT takes one value for each point of its domain");
        let domain = self.resident(&domain.root_and_shift).0;
        self.push(Op::Ntt { values: values.0, domain, direction }, len)
    }

    /// The element-wise sum.
    pub fn add(&mut self, a: Buffer<Scalars>, b: Buffer<Scalars>) -> Buffer<Scalars> {
        self.push(Op::Add(a.0, b.0), self.common_len(a, b))
    }

    /// The element-wise difference.
    pub fn sub(&mut self, a: Buffer<Scalars>, b: Buffer<Scalars>) -> Buffer<Scalars> {
        self.push(Op::Sub(a.0, b.0), self.common_len(a, b))
    }

    /// The element-wise product.
    pub fn mul(&mut self, a: Buffer<Scalars>, b: Buffer<Scalars>) -> Buffer<Scalars> {
        self.push(Op::Mul(a.0, b.0), self.common_len(a, b))
    }

    /// Each value times `factor`.
    pub fn scale(&mut self, values: Buffer<Scalars>, factor: E::Fr) -> Buffer<Scalars> {
        let factor = self.input::<Scalars>(vec![factor]).0;
        self.push(Op::Scale { values: values.0, factor }, self.len(values))
    }

    /// Appends zeros up to `len`.
    pub fn pad(&mut self, values: Buffer<Scalars>, len: usize) -> Buffer<Scalars> {
        assert!(self.len(values) <= len, "padding cannot shorten a buffer");
        self.push(Op::Window { values: values.0, start: 0 }, len)
    }

    /// The values in `range`.
    pub fn slice(&mut self, values: Buffer<Scalars>, range: Range<usize>) -> Buffer<Scalars> {
        assert!(range.start <= range.end && range.end <= self.len(values), "the slice is out of bounds");
        self.push(Op::Window { values: values.0, start: range.start }, range.len())
    }

    /// Rotates the values. Element i of the result is element i + `by`, cyclically.
    pub fn rotate_left(&mut self, values: Buffer<Scalars>, by: usize) -> Buffer<Scalars> {
        let len = self.len(values);
        self.push(Op::RotateLeft { values: values.0, by: by.checked_rem(len).unwrap_or(0) }, len)
    }

    /// One point, Σ scalar·base. It is unspecified if a base is outside the subgroup.
    pub fn msm<K: PointElement<E>>(&mut self, bases: Buffer<K>, scalars: Buffer<Scalars>) -> Buffer<K> {
        self.common_len(bases, scalars);
        self.push(Op::Msm { bases: bases.0, scalars: scalars.0 }, 1)
    }

    /// Each point times its scalar, in variable time.
    pub fn scalar_mul<K: PointElement<E>>(
        &mut self,
        points: Buffer<K>,
        scalars: Buffer<Scalars>,
    ) -> Buffer<K> {
        self.push(Op::ScalarMul { points: points.0, scalars: scalars.0 }, self.common_len(points, scalars))
    }

    /// Each point times its scalar, in constant time. It is unspecified if a point is outside the subgroup.
    pub fn secret_mul<K: PointElement<E>>(
        &mut self,
        points: Buffer<K>,
        scalars: Buffer<Scalars>,
    ) -> Buffer<K> {
        self.push(Op::SecretMul { points: points.0, scalars: scalars.0 }, self.common_len(points, scalars))
    }

    /// Pairs the points index by index, for [`Self::miller_loop`].
    pub fn pairs(&self, g1: Buffer<InG1>, g2: Buffer<InG2>) -> Pairs {
        self.common_len(g1, g2);
        Pairs { g1: g1.0, g2: g2.0, is_prepared: false }
    }

    /// Pairs the points with G2 points that many programs use, such as a key's.
    pub fn prepared_pairs(&mut self, g1: Buffer<InG1>, g2: &Vector<E, InG2>) -> Pairs {
        let g2 = self.resident(g2);
        Pairs { is_prepared: true, ..self.pairs(g1, g2) }
    }

    /// One value, the product over all pairs. It is unspecified if a point is outside its subgroup,
    /// and devices may differ by a factor that the final exponentiation removes.
    pub fn miller_loop(&mut self, lists: impl Into<Vec<Pairs>>) -> Buffer<InFq12> {
        self.push(Op::MillerLoop(lists.into()), 1)
    }

    /// One value, the product of all.
    pub fn product(&mut self, factors: &[Buffer<InFq12>]) -> Buffer<InFq12> {
        self.push(Op::Product(factors.iter().map(|factor| factor.0).collect()), 1)
    }

    /// Maps each value into GT.
    pub fn final_exponentiation(&mut self, values: Buffer<InFq12>) -> Buffer<InFq12> {
        self.push(Op::FinalExponentiation(values.0), self.len(values))
    }

    /// Makes a buffer a part of the result, and returns the handle to read it by.
    pub fn output<K: Element<E>>(&mut self, buffer: Buffer<K>) -> Output<E, K> {
        self.0.outputs.push(buffer.0);
        Output(self.0.outputs.len() - 1, PhantomData)
    }

    /// Returns the program.
    pub fn finish(self) -> Program {
        self.0
    }
}

impl ProgramBuilder<Bls12_381> {
    /// As [`Self::secret_mul`], in Jubjub's subgroup of prime order.
    pub fn jubjub_mul(
        &mut self,
        points: Buffer<InJubjub>,
        scalars: Buffer<JubjubScalars>,
    ) -> Buffer<InJubjub> {
        self.push(Op::SecretMul { points: points.0, scalars: scalars.0 }, self.common_len(points, scalars))
    }

    /// One value in GT, the product of the pairings. Its time shows only which points are at infinity.
    pub fn secret_pairing(&mut self, g1: Buffer<InG1>, g2: Buffer<InG2>) -> Buffer<InFq12> {
        self.common_len(g1, g2);
        self.push(Op::SecretPairing { g1: g1.0, g2: g2.0 }, 1)
    }

    /// RFC 9380's map of each element of one or two buffers, summed across those, with the cofactor cleared.
    pub fn map_to_g1(&mut self, elements: &[Buffer<InFq>]) -> Buffer<InG1> {
        assert!(matches!(elements.len(), 1 | 2), "a point is the sum of one map or two");
        let len = self.common_len(elements[0], elements[elements.len() - 1]);
        self.push(Op::MapToG1(elements.iter().map(|buffer| buffer.0).collect()), len)
    }
}
