//! SIGINT and SIGTERM, which stop a server gracefully and interrupt any other command.

use std::{process, thread, time::Duration};

use futures::{Stream, StreamExt, stream};
use tokio::{
    runtime::Builder,
    signal::unix::{SignalKind, signal},
    sync::oneshot,
};

use super::{exit::Exit, fault::system_fault};
use crate::problem::Result;

/// How long an interrupted command has to clean up before the process is ended.
const GRACE_PERIOD: Duration = Duration::from_secs(1);

fn signals_of(kind: SignalKind) -> Result<impl Stream<Item = ()> + Unpin> {
    let mut signal = signal(kind).map_err(system_fault)?;
    Ok(stream::poll_fn(move |context| signal.poll_recv(context)))
}

/// Yields once for each SIGTERM or SIGINT.
pub fn stop_signals() -> Result<impl Stream<Item = ()> + Unpin> {
    let terminations = signals_of(SignalKind::terminate())?;
    let interrupts = signals_of(SignalKind::interrupt())?;
    Ok(stream::select(terminations, interrupts))
}

/// Runs a command until it ends or a stop signal comes.
///
/// A signal drops the command, which cancels its work and removes its unfinished files.
pub async fn interruptible(command: impl Future<Output = Result<Exit>>) -> Result<Exit> {
    let interrupted = watch_for_interruption()?;
    tokio::select! {
        result = command => result,
        Ok(()) = interrupted => Ok(Exit::Interrupted),
    }
}

/// Waits for a stop signal on a thread of its own, which can end a command that is blocked on a pipe.
fn watch_for_interruption() -> Result<oneshot::Receiver<()>> {
    let executor = Builder::new_current_thread().enable_all().build().map_err(system_fault)?;
    let (notify, notified) = oneshot::channel();
    let watch = move || {
        let signal = executor.block_on(async {
            let mut signals = stop_signals().ok()?;
            signals.next().await
        });
        if signal.is_some() {
            let _ = notify.send(());
            thread::sleep(GRACE_PERIOD);
            process::exit(Exit::Interrupted as i32);
        }
    };
    thread::Builder::new().spawn(watch).map_err(system_fault)?;
    Ok(notified)
}
