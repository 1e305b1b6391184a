//! The worker's process. It listens on a socket in a private folder, and ends when its parent does.

use std::{
    env,
    fs::Permissions,
    io::{self, BufRead, BufReader},
    os::unix::{fs::PermissionsExt, process::CommandExt},
    process::{self, Stdio},
    sync::{LazyLock, mpsc},
    thread,
    time::Duration,
};

use parking_lot::Mutex;
use proverd_remote::{Bearer, Remote};
use tempfile::TempDir;
use tokio::runtime::{Builder, Runtime};
use tonic::transport::Endpoint;

use crate::Installation;

/// Opening a TPU can take a minute.
const START_TIMEOUT: Duration = Duration::from_secs(180);
/// A socket's whole path must fit in 108 bytes.
const LONGEST_FOLDER: usize = 80;

/// Drives the connection, since an in-process command's one thread may be waiting for it.
static RUNTIME: LazyLock<io::Result<Runtime>> = LazyLock::new(|| {
    Builder::new_multi_thread().worker_threads(1).thread_name("tensor").enable_all().build()
});

struct Process(process::Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub(crate) struct Child {
    pub remote: Remote,
    process: Mutex<Option<Process>>,
    _folder: TempDir,
}

impl Child {
    pub fn start(installation: &Installation) -> Result<Self, String> {
        let text = |error: io::Error| error.to_string();
        let parent = Some(env::temp_dir())
            .filter(|path| path.is_absolute() && path.as_os_str().len() <= LONGEST_FOLDER);
        let mut private = tempfile::Builder::new();
        private.prefix("proverd-").permissions(Permissions::from_mode(0o700));
        let folder = private.tempdir_in(parent.unwrap_or("/tmp".into())).map_err(text)?;
        let address = format!("unix:{}/socket", folder.path().display());
        let token = uuid::Uuid::new_v4().simple().to_string();

        let mut command = installation.python();
        command.arg(installation.program()).args(["--child", "--listen", &address]);
        // Our own settings, such as a certificate, are not meant for it.
        for (name, _) in env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"PROVERD_")) {
            command.env_remove(name);
        }
        command.env("PROVERD_WORKER_TOKEN", &token);
        if env::var_os("JAX_COMPILATION_CACHE_DIR").is_none() {
            command.env("JAX_COMPILATION_CACHE_DIR", installation.kernel_cache());
            command.env("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0");
        }
        // In a group of its own, it outlives a Ctrl-C for as long as the daemon drains.
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
        let mut process = Process(command.spawn().map_err(text)?);
        await_readiness(&mut process.0)?;

        let _inside = RUNTIME.as_ref().map_err(ToString::to_string)?.enter();
        let endpoint = Endpoint::from_shared(address).map_err(|error| error.to_string())?;
        let channel = endpoint.initial_stream_window_size(2 << 20).initial_connection_window_size(32 << 20);
        let bearer = Bearer::new(&token).unwrap_or_default();
        let remote = Remote::new(channel.connect_lazy(), bearer, String::new(), |_| Duration::ZERO);
        Ok(Self { remote, process: Mutex::new(Some(process)), _folder: folder })
    }

    pub fn stop(&self) {
        self.process.lock().take();
    }
}

/// Its one line of output says that it is ready, or why not. What else it says goes to the log.
fn await_readiness(child: &mut process::Child) -> Result<(), String> {
    let (output, errors) = child.stdout.take().zip(child.stderr.take()).ok_or("it has no pipes")?;
    let spawn = |work: Box<dyn FnOnce() + Send>| thread::Builder::new().name("tensor".into()).spawn(work);
    let ((answer, answered), (last_words, ended)) = (mpsc::channel(), mpsc::channel());
    let log = move || {
        let lines = BufReader::new(errors).split(b'\n').map_while(Result::ok);
        let lines = lines.map(|line| String::from_utf8_lossy(&line).into_owned());
        let last = lines.inspect(|said| tracing::warn!(said, "the tensor worker wrote to its stderr")).last();
        let _ = last_words.send(last);
    };
    let listen = move || drop(answer.send(BufReader::new(output).lines().next().and_then(Result::ok)));
    spawn(Box::new(log)).and_then(|_| spawn(Box::new(listen))).map_err(|error| error.to_string())?;
    match answered.recv_timeout(START_TIMEOUT) {
        Ok(Some(line)) if line == "ready" => Ok(()),
        Ok(Some(reason)) => Err(reason),
        Ok(None) => {
            Err(ended.recv_timeout(Duration::from_secs(1)).ok().flatten().unwrap_or("it ended".into()))
        }
        Err(_) => Err(format!("it was not ready after {START_TIMEOUT:?}")),
    }
}
