use std::{env, error::Error, fs, path::PathBuf};

use prost::Message;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=proverd");
    let mut files =
        fs::read_dir("proverd/v1")?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    files.retain(|path| path.extension().is_some_and(|extension| extension == "proto"));
    files.sort();
    let descriptors = protox::compile(files, ["."])?;
    fs::write(PathBuf::from(env::var("OUT_DIR")?).join("descriptors.bin"), descriptors.encode_to_vec())?;
    tonic_prost_build::configure()
        .bytes(".")
        .codec_path("crate::codec::Bounded")
        // A debug print of a request must not show a witness or a plaintext.
        .skip_debug([
            ".proverd.v1.EncryptToIdentityRequest",
            ".proverd.v1.Witness",
            ".proverd.v1.StreamProveRequest",
            ".proverd.v1.WriteUploadRequest",
        ])
        .compile_fds(descriptors)?;
    Ok(())
}
