//! Embeds the RTL and the simulator's sources, so that an installed binary can build the simulator.

use std::{env, fs, io, path::Path};

/// What the simulator is built from, besides the RTL that `rtl/files.f` lists.
const OTHER_SOURCES: [&str; 4] = ["rtl/files.f", "sim/main.cpp", "sim/memory.h", "sim/speed.vlt"];

/// A Rust expression for the pair of a file's name and its text.
fn entry(name: &str) -> String {
    format!("({name:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/{name}\"))),\n")
}

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=rtl");
    println!("cargo::rerun-if-changed=sim");

    // The texts are hashed in this order to name the built simulator.
    let mut entries = String::new();
    for name in fs::read_to_string("rtl/files.f")?.lines() {
        entries += &entry(&format!("rtl/{name}"));
    }
    for name in OTHER_SOURCES {
        entries += &entry(name);
    }
    let folder = env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?;
    fs::write(Path::new(&folder).join("sources.rs"), format!("&[{entries}]"))
}
