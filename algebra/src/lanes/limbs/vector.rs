//! The instructions that limbs are computed with, whatever the width of a vector.

use crate::lanes::traits::{MAX_WIDTH, Mask};

/// A SIMD register of `WIDTH` 32-bit lanes. The methods named `_wide` see it as half as many 64-bit lanes, each of
/// which is an even lane with the odd one above it.
pub trait Vector: Copy + Send + Sync + 'static {
    /// A yes or no for each lane, in the form that the instructions take.
    type Flags: Copy;
    /// The number of 32-bit lanes.
    const WIDTH: usize;

    /// See [`crate::lanes::Backend::enter`].
    fn enter<R>(work: impl FnOnce() -> R) -> R;

    /// As [`Self::enter`], but never inlined: a kernel's loop must fit the cache of decoded instructions.
    fn call<R>(work: impl FnOnce() -> R) -> R;

    /// One word in every lane.
    fn splat(word: u32) -> Self;
    /// One word in every wide lane.
    fn splat_wide(word: u64) -> Self;

    /// Fills each group of four lanes from two words.
    fn from_groups<'a>(get: impl Fn(usize) -> &'a [u64; 2]) -> Self;
    /// The two words of a group of four lanes.
    fn group(&self, index: usize) -> [u64; 2];
    /// Exchanges the rows and columns of the 4×4 matrix in each group of four lanes.
    fn transpose(rows: [Self; 4]) -> [Self; 4];

    // These work lane by lane, and wrap around.

    fn add(self, other: Self) -> Self;
    fn sub(self, other: Self) -> Self;
    fn and(self, other: Self) -> Self;
    fn or(self, other: Self) -> Self;
    fn xor(self, other: Self) -> Self;
    fn shift_left(self, bits: usize) -> Self;
    fn shift_right(self, bits: usize) -> Self;
    fn shift_right_signed(self, bits: usize) -> Self;

    /// Each signed lane times `factor` in single precision, rounded towards zero.
    fn scale(self, factor: f32) -> Self;
    /// The entry that the low three bits of each lane pick.
    fn look_up(self, table: &[i32; 8]) -> Self;

    fn add_wide(self, other: Self) -> Self;
    fn shift_right_wide(self, bits: usize) -> Self;
    /// Copies each odd lane to the even one below it, where a product takes it.
    fn odd_lanes(self) -> Self;
    /// The even lanes of both, in turn.
    fn interleave(first: Self, second: Self) -> Self;

    /// The products of the even lanes.
    fn mul_wide(self, other: Self) -> Self;

    // The next three are assembly because the optimiser, left to itself, regroups a product's sums and spills them.

    /// [`Self::mul_wide`] with `row[J]`.
    fn mul_entry<const J: usize>(self, row: &[Self]) -> Self;
    /// Adds the product of `factor` and `row[J]` to each wide lane.
    fn add_product<const J: usize>(self, factor: Self, row: &[Self]) -> Self;
    /// As [`Self::add_product`], for a row of limbs that every lane shares.
    fn add_shared_product<const J: usize>(self, factor: Self, row: &[u32]) -> Self;

    fn equal(self, other: Self) -> Self::Flags;
    /// Compares with signs.
    fn greater(self, other: Self) -> Self::Flags;
    /// The lanes whose sign bit is set.
    fn negative(self) -> Self::Flags;
    /// The flags of the lanes in a mask.
    fn flags(mask: Mask) -> Self::Flags;
    /// The mask of the lanes whose flag is set.
    fn mask(flags: Self::Flags) -> Mask;
    /// Lanes of `set` where the flag is set, and of `clear` elsewhere.
    fn blend(flags: Self::Flags, set: Self, clear: Self) -> Self;
    /// Zero where the flag is clear.
    fn only_where(self, flags: Self::Flags) -> Self;
    /// Zero where the flag is set.
    fn except_where(self, flags: Self::Flags) -> Self;
}

/// A constant with each of its limbs in every lane. It is made of words because a constant of a generic type
/// would be copied at each use.
#[repr(align(64))]
pub(super) struct ConstantRow<const L: usize>([[u32; MAX_WIDTH]; L]);

impl<const L: usize> ConstantRow<L> {
    /// Lays the limbs out for vectors of `width` lanes.
    pub const fn new(limbs: [u32; L], width: usize) -> Self {
        let mut row = [[0; MAX_WIDTH]; L];
        let mut word = 0;
        while word < L * width {
            row[word / MAX_WIDTH][word % MAX_WIDTH] = limbs[word / width];
            word += 1;
        }
        Self(row)
    }

    /// The row as one vector for each limb.
    #[inline(always)]
    pub fn vectors<V: Vector>(&self) -> &[V; L] {
        const { assert!(size_of::<[V; L]>() <= size_of::<Self>() && align_of::<V>() <= align_of::<Self>()) };
        // SAFETY: the words cover the vectors and are aligned for them. Any bits are valid for a SIMD register.
        unsafe { &*std::ptr::from_ref(self).cast() }
    }
}

/// Implements the methods that differ only in their target features and their class of registers.
macro_rules! assembly_methods {
    ($features:literal, $register:ident) => {
        #[inline(always)]
        fn enter<R>(work: impl FnOnce() -> R) -> R {
            #[target_feature(enable = $features)]
            fn with_features<R>(work: impl FnOnce() -> R) -> R {
                work()
            }
            // SAFETY: this vector is reached only on a CPU with these features.
            unsafe { with_features(work) }
        }

        #[inline(always)]
        fn call<R>(work: impl FnOnce() -> R) -> R {
            #[target_feature(enable = $features)]
            #[inline(never)]
            fn out_of_line<R>(work: impl FnOnce() -> R) -> R {
                work()
            }
            // SAFETY: this vector is reached only on a CPU with these features.
            unsafe { out_of_line(work) }
        }

        #[inline(always)]
        fn mul_entry<const J: usize>(self, row: &[Self]) -> Self {
            #[target_feature(enable = $features)]
            #[inline]
            fn multiply<const J: usize>(factor: Register, row: &[Register]) -> Register {
                assert!(J < row.len());
                let product;
                // SAFETY: the block reads one vector, which is within the row.
                unsafe {
                    std::arch::asm!(
                        "vpmuludq {product}, {factor}, [{middle} + {offset}]",
                        product = lateout($register) product,
                        factor = in($register) factor,
                        middle = in(reg) row.as_ptr().wrapping_byte_offset(ROW_MIDDLE),
                        offset = const (size_of::<Register>() * J) as isize - ROW_MIDDLE,
                        options(pure, readonly, nostack, preserves_flags),
                    );
                }
                product
            }
            // SAFETY: this vector is reached only on a CPU with these features.
            unsafe { multiply::<J>(self, row) }
        }

        #[inline(always)]
        fn add_product<const J: usize>(self, factor: Self, row: &[Self]) -> Self {
            #[target_feature(enable = $features)]
            #[inline]
            fn add<const J: usize>(mut sum: Register, factor: Register, row: &[Register]) -> Register {
                assert!(J < row.len());
                // SAFETY: the block reads one vector, which is within the row.
                unsafe {
                    std::arch::asm!(
                        "vpmuludq {product}, {factor}, [{middle} + {offset}]",
                        "vpaddq {sum}, {sum}, {product}",
                        sum = inout($register) sum,
                        product = out($register) _,
                        factor = in($register) factor,
                        middle = in(reg) row.as_ptr().wrapping_byte_offset(ROW_MIDDLE),
                        offset = const (size_of::<Register>() * J) as isize - ROW_MIDDLE,
                        options(pure, readonly, nostack, preserves_flags),
                    );
                }
                sum
            }
            // SAFETY: this vector is reached only on a CPU with these features.
            unsafe { add::<J>(self, factor, row) }
        }

        #[inline(always)]
        fn add_shared_product<const J: usize>(self, factor: Self, row: &[u32]) -> Self {
            #[target_feature(enable = $features)]
            #[inline]
            fn add<const J: usize>(mut sum: Register, factor: Register, row: &[u32]) -> Register {
                assert!(J < row.len());
                // SAFETY: the block reads one limb, which is within the row.
                unsafe {
                    std::arch::asm!(
                        "vpbroadcastd {product}, dword ptr [{row} + {offset}]",
                        "vpmuludq {product}, {product}, {factor}",
                        "vpaddq {sum}, {sum}, {product}",
                        sum = inout($register) sum,
                        product = out($register) _,
                        factor = in($register) factor,
                        row = in(reg) row.as_ptr(),
                        offset = const size_of::<u32>() * J,
                        options(pure, readonly, nostack, preserves_flags),
                    );
                }
                sum
            }
            // SAFETY: this vector is reached only on a CPU with these features.
            unsafe { add::<J>(self, factor, row) }
        }
    };
}

/// Implements methods that are one expression of intrinsics, which touch no memory.
macro_rules! intrinsic_methods {
    ($(fn $name:ident($($parameter:tt)*) -> $output:ty = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name($($parameter)*) -> $output {
            // SAFETY: this vector is reached only on a CPU with its instructions.
            unsafe { $body }
        }
    )*};
}

/// Rows are addressed from this many bytes in, which gives most instructions an offset of one byte.
pub(super) const ROW_MIDDLE: isize = 128;
