//! Embeds the RTL and the simulator's sources, so that an installed binary can build the simulator.

use std::{env, fs, io, path::Path};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=rtl\ncargo::rerun-if-changed=sim");
    let listed = fs::read_to_string("rtl/files.f")?;
    let others = ["rtl/files.f", "sim/main.cpp", "sim/memory.h", "sim/speed.vlt"].map(String::from);
    let entries: String = (listed.lines().map(|name| format!("rtl/{name}")).chain(others))
        .map(|name| {
            format!("({name:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/{name}\"))),\n")
        })
        .collect();
    let folder = env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?;
    fs::write(Path::new(&folder).join("sources.rs"), format!("&[{entries}]"))
}
