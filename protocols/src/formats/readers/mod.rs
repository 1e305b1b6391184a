//! Joins files to proof systems. Each pair of a format and a system has one module here, which implements
//! `Reader`, and one row in `table`.

mod arkworks_groth16;
mod bellman_groth16;
mod files;
mod gnark_groth16;
mod gnark_plonk;
mod groth16_prover;
mod groth16_verifier;
mod reader;
mod receipt_verifier;
mod risc0;
mod snarkjs_fflonk;
mod snarkjs_groth16;
mod snarkjs_plonk;
mod sp1;
mod table;

pub(crate) use table::{find, hash_choices, key_info};
