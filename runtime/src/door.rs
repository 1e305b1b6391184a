//! How work that reads stored files gets admitted without holding others up.
//!
//! Files are brought to the local disk before the work asks for a slot. Work on a file that cannot be, such
//! as one that is larger than the cache, runs in slots and on threads that only such work uses.

use proverd_engine::{Cancel, Cores};
use proverd_protocols::Host;
use proverd_scheduler::{Demand, Slot, Ticket};

use crate::{
    error::{Error, Result},
    reason::Reason,
    runtime::{Runtime, run_blocking},
    stored::{Place, StoredFile},
};

/// Long work that may start.
pub(crate) struct Admitted {
    host: Host,
    ticket: Ticket,
}

impl Admitted {
    /// Runs `work` on a thread of its own. Dropping the future cancels it.
    pub(crate) async fn run<R: Send + 'static>(
        self,
        work: impl FnOnce(&Host, Ticket) -> proverd_protocols::Result<R> + Send + 'static,
    ) -> Result<R> {
        let Self { host, ticket } = self;
        run_blocking(host, move |host| work(host, ticket)).await
    }
}

/// Prepares a file if there is one. Work without one waits for nothing, as if its file were local.
async fn prepare(file: Option<&StoredFile>) -> Result<Place> {
    match file {
        Some(file) => file.prepare().await,
        None => Ok(Place::LocalDisk),
    }
}

impl Runtime {
    /// Admits long work that reads `key_file` unless its key is resident, and `other_file` in any case.
    pub(crate) async fn admit_with_files(
        &self,
        host: &Host,
        demand: Demand,
        key_file: Option<&StoredFile>,
        other_file: Option<&StoredFile>,
    ) -> Result<Admitted> {
        self.admission.check_fits(&demand)?;
        let place = prepare(other_file).await?;
        let is_resident = || demand.key_name().is_some_and(|name| self.admission.is_resident(name));
        if key_file.is_some() && is_resident() {
            let mut admitted = self.admit(host, demand.clone(), place).await?;
            if is_resident() {
                return Ok(admitted);
            }
            // The key was evicted while the work waited, and its file may have left the disk too.
            tokio::task::spawn_blocking(move || admitted.ticket.make_room()).await?;
        }
        let key_place = prepare(key_file).await?;
        self.admit(host, demand, place.max(key_place)).await
    }

    /// Admits long work whose files are read from `place`.
    async fn admit(&self, host: &Host, mut demand: Demand, place: Place) -> Result<Admitted> {
        if place == Place::ObjectStore {
            demand.slot = Slot::LongStorage;
        }
        let ticket = self.admission.admit(demand).await?;
        let cores = match place {
            Place::LocalDisk => host.cores.clone(),
            // Files are decoded on the host's cores, and the shared ones must never wait for a read.
            Place::ObjectStore => Cores::new(self.settings.machine.threads())
                .map_err(|error| Error::new(Reason::DeviceFault, error))?,
        };
        // A host is cancelled when its work ends, so each admission needs a signal of its own.
        let host = Host { cores, cancel: Cancel::default(), ..host.clone() };
        Ok(Admitted { host, ticket })
    }
}
