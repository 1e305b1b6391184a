//! A term of a sum, once its scalar has been cut into digits.

/// The index of a base, and in the lowest bit whether to negate it.
#[derive(Clone, Copy, Default)]
pub struct Entry(u32);

impl Entry {
    /// The entry of the base at `index`.
    #[inline(always)]
    pub fn new(index: usize, negated: bool) -> Self {
        debug_assert!(index < 1 << 31);
        Self((index as u32) << 1).negated_if(negated)
    }

    /// The index of the base.
    #[inline(always)]
    pub fn index(self) -> usize {
        (self.0 >> 1) as usize
    }

    /// Whether the base is to be subtracted.
    #[inline(always)]
    pub fn is_negated(self) -> bool {
        self.0 & 1 == 1
    }

    /// The entry, with its sign flipped if `negate`.
    #[inline(always)]
    pub fn negated_if(self, negate: bool) -> Self {
        Self(self.0 ^ u32::from(negate))
    }
}
