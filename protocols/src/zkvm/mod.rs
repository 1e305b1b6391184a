//! The checks that the zkVMs' contracts make around a proof. They take words, and read no file.

mod contract;
mod risc0;
mod sp1;

pub(crate) use self::{
    contract::{Contract, SELECTOR_BYTES},
    risc0::Risc0Contract,
    sp1::Sp1Contract,
};
