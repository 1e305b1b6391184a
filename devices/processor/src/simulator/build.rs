//! Building the simulator from the sources that are inside the binary.

use std::{
    env,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    thread,
};

/// The name and the text of each file of the RTL and the simulator, as the crate's build script embedded them.
const SOURCES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/sources.rs"));

/// Verilator's options for every build, separated by spaces.
const FLAGS: &[&str] = &[
    "--cc --exe --build --assert --prefix Vtop --Mdir objects -o built -F rtl/files.f sim/speed.vlt",
    // Later versions of Verilator bring new warnings, which must not stop a user's build.
    "-Wno-fatal",
    // Wide values are worked on word by word, in functions short enough to compile quickly.
    "-O3 --x-assign fast --unroll-count 256 --expand-limit 256 -fno-dfg --output-split-cfuncs 4000",
    "-MAKEFLAGS OPT_FAST=-O2 -CFLAGS -std=c++17 -CFLAGS -fno-tree-vectorize",
];

/// The hexadecimal digits of the sources' hash that a built program has in its name.
const HASH_DIGITS: usize = 16;
/// The lines of Verilator's errors that a failure quotes.
const QUOTED_LINES: usize = 20;

/// Why the simulator could not be built.
#[derive(Debug, thiserror::Error)]
pub enum BuildError {
    /// Verilator could not be started.
    #[error("Verilator 5, make and a C++ compiler are needed; on Debian, `apt install verilator make g++`")]
    NoVerilator,
    /// Verilator or the C++ compiler failed. This holds the last lines of their errors.
    #[error("Verilator failed, and its last words were:\n{0}")]
    Failed(String),
    /// The built simulator gave a wrong result.
    #[error("the simulator was built, but failed its self-test; try another version of Verilator")]
    Miscompiled,
    /// A file or folder could not be read or written.
    #[error("the simulator's folder cannot be written: {0}")]
    Files(#[from] io::Error),
}

/// A program that Verilator makes from the RTL and some more files.
pub struct Recipe<'a> {
    /// The name of the top module.
    pub top: &'a str,
    /// The names and texts of more files.
    pub files: &'a [(&'a str, &'a str)],
    /// The files to compile, apart from the RTL.
    pub arguments: &'a [&'a str],
    /// More of Verilator's options, such as `-GCores=2`.
    pub options: &'a [&'a str],
}

impl Recipe<'static> {
    /// The simulator of the whole processor, with one core.
    pub const SIMULATOR: Self =
        Self { top: "processor", files: &[], arguments: &["sim/main.cpp"], options: &[] };
}

/// The folder in which simulators are kept unless the user says otherwise.
pub fn default_folder() -> Option<PathBuf> {
    let absolute = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = match absolute("XDG_CACHE_HOME") {
        Some(cache) => cache,
        None => absolute("HOME")?.join(".cache"),
    };
    Some(cache.join("proverd"))
}

impl Recipe<'_> {
    /// The path of the built program in this folder.
    ///
    /// Its name has a hash of its sources and options, so that a driver never meets another version's RTL.
    pub fn path(&self, folder: &Path) -> PathBuf {
        let mut hasher = blake3::Hasher::new();
        let texts = SOURCES.iter().chain(self.files).map(|(_, text)| text);
        for text in texts.chain(FLAGS).chain(self.arguments).chain(self.options) {
            hasher.update(blake3::hash(text.as_bytes()).as_bytes());
        }
        let hash = hasher.finalize().to_hex();
        folder.join(format!("{}-{}", self.top, &hash[..HASH_DIGITS]))
    }

    /// Builds the program into this folder, unless it is there already, and gives its path.
    pub fn build(&self, folder: &Path) -> Result<PathBuf, BuildError> {
        let path = self.path(folder);
        if path.exists() {
            return Ok(path);
        }
        fs::create_dir_all(folder)?;
        // Another process may be building the same program. Once it has the lock, this one looks again.
        let lock = File::open(folder)?;
        lock.lock()?;
        if path.exists() {
            return Ok(path);
        }
        // The build does not run in the folder itself, since make cannot work under a path with a space.
        let work = tempfile::tempdir()?;
        self.write_sources(work.path())?;
        self.verilate(work.path())?;
        let copy = tempfile::NamedTempFile::new_in(folder)?.into_temp_path();
        fs::copy(work.path().join("objects/built"), &copy)?;
        copy.persist(&path).map_err(|failure| failure.error)?;
        Ok(path)
    }

    fn write_sources(&self, work: &Path) -> io::Result<()> {
        for (name, text) in SOURCES.iter().chain(self.files) {
            let file = work.join(name);
            fs::create_dir_all(file.parent().unwrap_or(work))?;
            fs::write(file, text)?;
        }
        Ok(())
    }

    fn verilate(&self, work: &Path) -> Result<(), BuildError> {
        let jobs = thread::available_parallelism().map_or(1, usize::from).to_string();
        let output = Command::new("verilator")
            .current_dir(work)
            .args(FLAGS.iter().flat_map(|flags| flags.split(' ')))
            .args(self.options)
            .args(["--build-jobs", &jobs, "--top-module", self.top])
            .args(self.arguments.iter().map(|name| work.join(name)))
            .env_remove("MAKEFLAGS")
            .stdin(Stdio::null())
            .output()
            .map_err(|_| BuildError::NoVerilator)?;
        if output.status.success() {
            return Ok(());
        }
        let errors = String::from_utf8_lossy(&output.stderr);
        let lines: Vec<_> = errors.lines().collect();
        let last_lines = &lines[lines.len().saturating_sub(QUOTED_LINES)..];
        Err(BuildError::Failed(last_lines.join("\n")))
    }
}
