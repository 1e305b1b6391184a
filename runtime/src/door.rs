//! How work that reads stored files gets admitted without holding others up.
//!
//! Files are brought to the local disk before the work asks for a slot. Work on a file that cannot be, such
//! as one that is larger than the cache, runs in slots and on threads that only such work uses. So does work
//! that starts again because it has found its local copy damaged.

use std::sync::Arc;

use proverd_engine::{Cancel, Cores};
use proverd_protocols::Host;
use proverd_scheduler::{Demand, Slot, Ticket};

use crate::{
    error::{Error, Result},
    reason::Reason,
    runtime::{Runtime, run_blocking},
    stored::{Place, StoredFile},
};

/// The stored files that a piece of work reads.
#[derive(Default)]
pub(crate) struct WorkFiles<'a> {
    /// Those that it reads only if its key is not resident.
    pub of_key: Vec<&'a StoredFile>,
    /// One that it reads in any case.
    pub other: Option<&'a StoredFile>,
}

impl WorkFiles<'_> {
    /// Fetches again each file whose copy was found damaged. Returns whether there was one.
    async fn recover_lost_copies(&self) -> Result<bool> {
        let mut was_any_lost = false;
        for file in self.of_key.iter().chain(&self.other) {
            was_any_lost |= file.recover_lost_copy().await?;
        }
        Ok(was_any_lost)
    }
}

/// Long work that may start.
struct Admitted {
    host: Host,
    ticket: Ticket,
}

impl Admitted {
    async fn run<R: Send + 'static>(
        self,
        work: Arc<impl Fn(&Host, Ticket) -> proverd_protocols::Result<R> + Send + Sync + 'static>,
    ) -> Result<R> {
        let Self { host, ticket } = self;
        run_blocking(host, move |host| work(host, ticket)).await
    }
}

/// Prepares the files, and returns the farthest place that their reads will go to.
async fn prepare(files: &[&StoredFile]) -> Result<Place> {
    let mut place = Place::LocalDisk;
    for file in files {
        place = place.max(file.prepare().await?);
    }
    Ok(place)
}

impl Runtime {
    /// Waits for admission, and runs long `work` on a thread of its own. Dropping the future cancels it.
    ///
    /// `work` is run a second time if it has failed for the damage of a cached file.
    pub(crate) async fn run_with_files<R: Send + 'static>(
        &self,
        host: &Host,
        demand: Demand,
        files: WorkFiles<'_>,
        work: impl Fn(&Host, Ticket) -> proverd_protocols::Result<R> + Send + Sync + 'static,
    ) -> Result<R> {
        let work = Arc::new(work);
        let admitted = self.admit_with_files(host, demand.clone(), &files).await?;
        let result = admitted.run(work.clone()).await;
        if result.is_ok() || !files.recover_lost_copies().await? {
            return result;
        }
        let admitted = self.admit(host, demand, Place::ObjectStore).await?;
        admitted.run(work).await
    }

    async fn admit_with_files(&self, host: &Host, demand: Demand, files: &WorkFiles<'_>) -> Result<Admitted> {
        self.admission.check_fits(&demand)?;
        let place = prepare(files.other.as_slice()).await?;
        let is_resident = || demand.key_name().is_some_and(|name| self.admission.is_resident(name));
        if !files.of_key.is_empty() && is_resident() {
            let mut admitted = self.admit(host, demand.clone(), place).await?;
            if is_resident() {
                return Ok(admitted);
            }
            // The key was evicted while the work waited, and its files may have left the disk too.
            tokio::task::spawn_blocking(move || admitted.ticket.make_room()).await?;
        }
        let key_place = prepare(&files.of_key).await?;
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
