//! Generates the API's Rust code and its descriptors from the `.proto` files, without `protoc`.

use std::{env, error::Error, fs, io, path::PathBuf};

use prost::Message;

/// The messages whose debug print must not show a witness or a plaintext. `src/v1.rs` has the same list.
const SECRET_MESSAGES: [&str; 5] = [
    ".proverd.v1.CommitRequest",
    ".proverd.v1.EncryptToIdentityRequest",
    ".proverd.v1.Witness",
    ".proverd.v1.StreamProveRequest",
    ".proverd.v1.WriteUploadRequest",
];

/// Lists the API's files, in an order that does not depend on the file system.
fn proto_files() -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir("proverd/v1")? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "proto") {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=proverd");
    let descriptors = protox::compile(proto_files()?, ["."])?;
    let out_dir = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out_dir.join("descriptors.bin"), descriptors.encode_to_vec())?;
    tonic_prost_build::configure()
        .bytes(".")
        .codec_path("crate::codec::Bounded")
        .skip_debug(SECRET_MESSAGES)
        .compile_fds(descriptors)?;
    Ok(())
}
