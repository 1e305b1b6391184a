//! The worker's own Python environment, made from the sources that are inside the binary.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

/// The path and the text of each file of the Python package.
const SOURCES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/sources.rs"));
/// How many of a failed command's last lines are shown.
const QUOTED_LINES: usize = 10;

/// Why the worker could not be installed.
#[derive(Debug, thiserror::Error)]
pub enum InstallError {
    /// The system has no Python that can make the environment.
    #[error("`python3` must be Python 3.11 or later, with venv; on Debian, `apt install python3-venv`")]
    NoPython,
    /// `venv` or `pip` failed. It holds the end of what they wrote.
    #[error("the installation failed, and its last words were:\n{0}")]
    Failed(String),
    /// A file of the installation could not be written.
    #[error("the worker's folder cannot be written: {0}")]
    Files(#[from] io::Error),
}

/// The folder of the worker's virtual environment, which may not be installed yet.
#[derive(Clone, Debug)]
pub struct Installation(PathBuf);

/// A hash of the embedded sources.
fn version() -> String {
    let mut hasher = blake3::Hasher::new();
    for (_, text) in SOURCES {
        hasher.update(blake3::hash(text.as_bytes()).as_bytes());
    }
    hasher.finalize().to_string()
}

/// A Python command that ignores the user's packages and `PYTHON` variables.
fn python(program: impl AsRef<Path>) -> Command {
    let mut command = Command::new(program.as_ref());
    command.arg("-I").stdin(Stdio::null());
    command
}

fn succeeds(command: &mut Command) -> bool {
    command.output().is_ok_and(|output| output.status.success())
}

fn run(command: &mut Command) -> Result<(), InstallError> {
    let output = command.output().map_err(|_| InstallError::NoPython)?;
    if output.status.success() {
        return Ok(());
    }
    let stderr = String::from_utf8_lossy(&output.stderr);
    let lines: Vec<_> = stderr.lines().collect();
    Err(InstallError::Failed(lines[lines.len().saturating_sub(QUOTED_LINES)..].join("\n")))
}

impl Installation {
    /// The installation that belongs in this cache folder.
    pub fn in_folder(cache: &Path) -> Self {
        Self(cache.join("tensor"))
    }

    /// The path of the worker's entry point.
    pub fn program(&self) -> PathBuf {
        self.0.join("bin/proverd-tensor")
    }

    /// A command that runs the environment's own Python.
    pub(crate) fn python(&self) -> Command {
        python(self.0.join("bin/python"))
    }

    /// The folder in which JAX keeps compiled kernels.
    pub(crate) fn kernel_cache(&self) -> PathBuf {
        self.0.join("kernels")
    }

    /// The file that holds the version, once an installation has run to its end.
    fn stamp(&self) -> PathBuf {
        self.0.join("version")
    }

    /// Whether it was installed, to the end, from this binary's sources.
    pub fn is_current(&self) -> bool {
        fs::read_to_string(self.stamp()).is_ok_and(|stamp| stamp == version()) && self.program().exists()
    }

    /// Installs the worker, unless it is current and no accelerator is asked for.
    ///
    /// `accelerator` is one of the package's extras. Those that were installed earlier stay.
    pub fn install(&self, accelerator: Option<&str>) -> Result<(), InstallError> {
        fs::create_dir_all(&self.0)?;
        let lock = File::open(&self.0)?;
        lock.lock()?;
        // An upgrade of the system's Python can leave the environment without its packages.
        let works = succeeds(self.python().args(["-c", "import pip"]));
        if works && self.is_current() && accelerator.is_none() {
            return Ok(());
        }
        if !works {
            let check = "import ensurepip, sys; sys.exit(sys.version_info < (3, 11))";
            if !succeeds(python("python3").args(["-c", check])) {
                return Err(InstallError::NoPython);
            }
            run(python("python3").args(["-m", "venv", "--clear"]).arg(&self.0))?;
        }
        fs::write(self.stamp(), "")?;
        let _ = fs::remove_dir_all(self.kernel_cache());
        let work = tempfile::tempdir()?;
        for (name, text) in SOURCES {
            let file = work.path().join(name);
            fs::create_dir_all(file.parent().unwrap_or(work.path()))?;
            fs::write(file, text)?;
        }
        let package = match accelerator {
            Some(extra) => format!(".[{extra}]"),
            None => ".".into(),
        };
        let pip = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", &package];
        run(self.python().args(pip).current_dir(work.path()))?;
        fs::write(self.stamp(), version())?;
        Ok(())
    }
}
