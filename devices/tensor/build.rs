//! Embeds the Python package, so that an installed binary can install the worker.

use std::{env, fs, io, path::Path};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=proverd_tensor");
    let mut names = vec!["pyproject.toml".to_string(), "setup.py".into()];
    names.extend(["common", "devices", "engine"].map(|name| format!("proto/proverd/v1/{name}.proto")));
    for entry in fs::read_dir("proverd_tensor")? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "py") {
            names.push(path.display().to_string());
        }
    }
    names.sort();
    let entry =
        |name| format!("({name:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/{name}\"))),\n");
    let entries: String = names.iter().map(entry).collect();
    let folder = env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?;
    fs::write(Path::new(&folder).join("sources.rs"), format!("&[{entries}]"))
}
