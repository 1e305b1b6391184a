//! The worker's process. It listens on a socket in a private folder, and ends when its parent does.

use std::{
    env,
    fs::Permissions,
    io::{self, BufRead, BufReader},
    os::unix::{fs::PermissionsExt, process::CommandExt},
    process::{self, ChildStderr, Command, Stdio},
    sync::{LazyLock, mpsc},
    thread,
    time::Duration,
};

use parking_lot::Mutex;
use proverd_proto::Bearer;
use proverd_remote::Remote;
use tempfile::TempDir;
use tokio::runtime::{Builder, Runtime};
use tonic::transport::Endpoint;

use crate::install::Installation;

/// Opening a TPU can take a minute.
const START_TIMEOUT: Duration = Duration::from_secs(180);
/// A socket's whole path must fit in 108 bytes.
const MAX_FOLDER_BYTES: usize = 80;
/// How long a worker that has closed its output gets to finish writing why.
const LAST_ERROR_TIMEOUT: Duration = Duration::from_secs(1);
/// HTTP/2's flow-control window for one call.
const STREAM_WINDOW_BYTES: u32 = 2 << 20;
/// HTTP/2's flow-control window for the whole connection.
const CONNECTION_WINDOW_BYTES: u32 = 32 << 20;

/// Drives the connection, since an in-process command's one thread may be waiting for it.
static RUNTIME: LazyLock<io::Result<Runtime>> = LazyLock::new(|| {
    Builder::new_multi_thread().worker_threads(1).thread_name("tensor").enable_all().build()
});

/// A process that is killed when this is dropped.
struct Process(process::Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// A worker that has started, and the connection to it.
pub(crate) struct Child {
    /// The worker as a device.
    pub remote: Remote,
    process: Mutex<Option<Process>>,
    /// The folder of the socket, which is removed on drop.
    _folder: TempDir,
}

impl Child {
    /// Starts a worker, and waits until it is ready. The error is the cause, in words.
    pub fn start(installation: &Installation) -> Result<Self, String> {
        let folder = socket_folder().map_err(|error| error.to_string())?;
        let address = format!("unix:{}/socket", folder.path().display());
        let token = uuid::Uuid::new_v4().simple().to_string();

        let spawned = worker_command(installation, &address, &token).spawn();
        let mut process = Process(spawned.map_err(|error| error.to_string())?);
        await_readiness(&mut process.0)?;

        let runtime = RUNTIME.as_ref().map_err(ToString::to_string)?;
        let _inside = runtime.enter();
        let channel = Endpoint::from_shared(address)
            .map_err(|error| error.to_string())?
            .initial_stream_window_size(STREAM_WINDOW_BYTES)
            .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
            .connect_lazy();
        let bearer = Bearer::new(&token).unwrap_or_default();
        let remote = Remote::new(channel, bearer, String::new(), |_| Duration::ZERO);
        Ok(Self { remote, process: Mutex::new(Some(process)), _folder: folder })
    }

    /// Kills the worker, and waits for it to end.
    pub fn stop(&self) {
        self.process.lock().take();
    }
}

/// Makes a folder that only this user can enter, with a path short enough for a socket.
fn socket_folder() -> io::Result<TempDir> {
    let mut parent = env::temp_dir();
    if !parent.is_absolute() || parent.as_os_str().len() > MAX_FOLDER_BYTES {
        parent = "/tmp".into();
    }
    tempfile::Builder::new().prefix("proverd-").permissions(Permissions::from_mode(0o700)).tempdir_in(parent)
}

fn worker_command(installation: &Installation, address: &str, token: &str) -> Command {
    let mut command = installation.python();
    command.arg(installation.program()).args(["--child", "--listen", address]);
    // Our own settings, such as a certificate, are not meant for the worker.
    for (name, _) in env::vars_os() {
        if name.as_encoded_bytes().starts_with(b"PROVERD_") {
            command.env_remove(name);
        }
    }
    command.env("PROVERD_WORKER_TOKEN", token);
    if env::var_os("JAX_COMPILATION_CACHE_DIR").is_none() {
        command.env("JAX_COMPILATION_CACHE_DIR", installation.kernel_cache());
        command.env("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0");
    }
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    // In a group of its own, the worker outlives a Ctrl-C for as long as the daemon drains.
    command.process_group(0);
    command
}

/// Waits for the worker's one line of output, which says that it is ready or why it is not.
fn await_readiness(child: &mut process::Child) -> Result<(), String> {
    let stdout = child.stdout.take().ok_or("it has no pipes")?;
    let stderr = child.stderr.take().ok_or("it has no pipes")?;
    let last_error = in_background(move || log_errors(stderr))?;
    let first_line = in_background(move || BufReader::new(stdout).lines().next().and_then(Result::ok))?;
    match first_line.recv_timeout(START_TIMEOUT) {
        Ok(Some(line)) if line == "ready" => Ok(()),
        Ok(Some(reason)) => Err(reason),
        Ok(None) => match last_error.recv_timeout(LAST_ERROR_TIMEOUT) {
            Ok(Some(line)) => Err(line),
            _ => Err("it ended".into()),
        },
        Err(_) => Err(format!("it was not ready after {START_TIMEOUT:?}")),
    }
}

/// Logs each line of the worker's stderr until it is closed, and returns the last.
fn log_errors(stderr: ChildStderr) -> Option<String> {
    let mut last = None;
    for line in BufReader::new(stderr).split(b'\n').map_while(Result::ok) {
        let said = String::from_utf8_lossy(&line).into_owned();
        tracing::warn!(said, "the tensor worker wrote to its stderr");
        last = Some(said);
    }
    last
}

/// Runs `work` on a thread of its own, and returns the channel on which its result will come.
fn in_background<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<mpsc::Receiver<T>, String> {
    let (sender, receiver) = mpsc::channel();
    let run = move || {
        let _ = sender.send(work());
    };
    thread::Builder::new().name("tensor".into()).spawn(run).map_err(|error| error.to_string())?;
    Ok(receiver)
}
