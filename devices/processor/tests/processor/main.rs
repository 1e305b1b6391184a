//! The processor's tests. They are one program, since each would compile the curves' arithmetic again.

mod common;
mod compiler;
mod conformance;
mod cores;
mod driver;
mod generated;
mod leakage;
mod model;
mod packing;
mod padding;
mod scripts;
mod secrets;
mod sharing;
mod sparse;
mod units;
