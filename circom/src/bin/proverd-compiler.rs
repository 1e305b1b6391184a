//! The compiler by itself, for this crate's tests. The daemon starts its own binary.

fn main() {
    proverd_circom::compile_and_exit_if_asked();
}
