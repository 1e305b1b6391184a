//! Field arithmetic over one or more lanes, with the instruction set chosen at run time.
//!
//! A kernel is written once against [`Lanes`] and [`Backend`], and started by [`Isa::run`]. The
//! backend types cannot be named outside this module, and an [`Isa`] exists only after the CPU has
//! been asked. So a value of a backend's type proves that its instructions are there, which is what
//! every `unsafe` block below relies on.

/// Repeats `$body` for each `$i` below `$count` (at most 8). The optimiser would leave the larger
/// loops rolled, and their limbs in memory.
#[cfg(target_arch = "x86_64")]
macro_rules! unrolled {
    ($i:ident < $count:expr => $body:block) => {
        unrolled!($i, $count, $body, 0 1 2 3 4 5 6 7)
    };
    ($i:ident, $count:expr, $body:block, $($index:literal)*) => {$({
        let $i: usize = $index;
        if $i < $count $body
    })*};
}

#[cfg(target_arch = "x86_64")]
mod adx;
mod backend;
mod blst_words;
mod field;
mod field_table;
mod fraction;
#[cfg(target_arch = "x86_64")]
mod ifma;
mod isa;
#[cfg(target_arch = "x86_64")]
mod limbs;
mod portable;
mod prime;
mod quadratic;
pub(crate) mod single;
#[cfg(target_arch = "x86_64")]
mod subtract;
mod traits;
mod words;

pub use backend::{Backend, Kernel};
pub use field::{Fraction, TunedField, invert_lanes_vartime};
pub use fraction::invert_product_vartime;
pub use isa::{Isa, IsaError};
pub(crate) use portable::Portable;
pub use prime::PrimeLanes;
pub use quadratic::{QuadraticField, QuadraticLanes};
pub use traits::{Lanes, MAX_WIDTH, Mask, Twiddle};
