//! The tests of the crate from outside. They are one program, since each would compile the curves' arithmetic again.

mod arkworks;
mod batch;
mod bellman;
mod bls;
mod common;
mod fflonk;
mod formats;
mod gnark;
mod gnark_dialects;
mod gnark_proving;
mod groth16;
mod inputs;
mod keys;
mod plonk;
mod receipts;
mod solidity;
mod weakness;
