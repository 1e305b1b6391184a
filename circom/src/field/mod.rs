//! A faster field runtime, in place of the one that circom puts in every module.
//!
//! circom's `Fr_*` functions work in 32-bit limbs, and turn small operands into long ones for good, so that even
//! a loop counter goes through Montgomery products. They take nearly all of a generator's time.
//!
//! A module whose runtime is known ([`recognise`]) is therefore rewritten ([`rewrite`]). Arithmetic on small
//! values goes inline ([`inline`]), and the rest calls this program ([`host`], [`value`]). Elements keep their
//! layout, and after each call every element has the value that circom's code would have left, if not the form.

mod calls;
mod constants;
mod host;
mod inline;
mod modulus;
mod recognise;
mod rewrite;
mod routine;
mod value;

pub(crate) use self::{
    host::{CopyOut, define_imports},
    rewrite::{SIGNALS_EXPORT, WIRES_EXPORT, replace_runtime},
    routine::ELEMENT_BYTES,
};
