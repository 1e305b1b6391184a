//! Opening keys, the policy on forgeable ones, and what it takes to hold one in memory.

use proverd_protocols::{Host, Key, KeyHeader, KeySources};
use proverd_scheduler::{Demand, Slot, Stage, Tenant};

use crate::{
    cache_key::CacheKey,
    circuit::{Circuit, OpenKey},
    cost,
    error::{Error, Result},
    reason::Reason,
    runtime::Runtime,
    stored::{Place, StoredFile},
};

impl Runtime {
    /// Reads and checks the header and the verifying part of a key in local files, for the default tenant.
    /// [`Self::validate`] checks the rest.
    pub async fn open_key(&self, sources: KeySources) -> Result<OpenKey> {
        self.open_key_in(&Tenant::named(Tenant::DEFAULT), Slot::VerifyingKey, sources).await
    }

    /// As [`Self::open_key`], for a tenant's upload. `file` is the key of `sources`.
    pub(crate) async fn open_stored_key(
        &self,
        tenant: &Tenant,
        sources: KeySources,
        file: &StoredFile,
    ) -> Result<OpenKey> {
        if file.prepare().await? == Place::LocalDisk {
            let opened = self.open_key_in(tenant, Slot::VerifyingKey, sources.clone()).await;
            if opened.is_ok() || !file.recover_lost_copy().await? {
                return opened;
            }
        }
        self.open_key_in(tenant, Slot::BriefStorage, sources).await
    }

    async fn open_key_in(&self, tenant: &Tenant, slot: Slot, sources: KeySources) -> Result<OpenKey> {
        // The memory depends on the kind of file, and finding that out is a read too.
        let measured = sources.clone();
        let measure = move |_: &Host| Key::opening_bytes(&measured);
        let bytes = self.run_brief(Demand::brief(tenant.clone(), slot, 0), None, measure).await?;

        let open = move |host: &Host| {
            let header = KeyHeader::read(&sources)?;
            let verifying = Key::open(host, &sources, &header)?;
            Ok(OpenKey { header, weakness: verifying.weakness(), verifying, _memory: None })
        };
        let key = self.run_brief(Demand::brief(tenant.clone(), slot, bytes), None, open).await?;
        if self.settings.require_contribution
            && let Some(weakness) = key.weakness
        {
            return Err(Error::new(Reason::NoContribution, weakness).in_field("key"));
        }
        Ok(key)
    }

    /// Refuses a key under which a verdict would mean nothing, unless that is what was asked for.
    pub fn check_verifiable(&self, circuit: &Circuit) -> Result<()> {
        let Some(weakness) = circuit.key.weakness else { return Ok(()) };
        if circuit.allows_forgeable_key || self.settings.allow_forgeable_key {
            return Ok(());
        }
        let message = format!(
            "{weakness}. To verify under it all the same, give --allow-forgeable-key with the key file or to \
             `circuit add`"
        );
        Err(Error::new(Reason::ForgeableKey, message).in_field("key"))
    }

    /// Writes the verifying key in its own format. A KZG setup is written whole.
    pub async fn export_verifying_key(&self, circuit: &Circuit) -> Result<Vec<u8>> {
        let key = circuit.key.verifying.clone();
        let demand = Demand::brief(circuit.tenant.clone(), Slot::VerifyingKey, key.exporting_bytes());
        self.run_brief(demand, None, move |_| Ok(key.export())).await
    }

    /// Whether the proving part of a key, or a compiled generator, is in memory.
    pub fn is_resident(&self, cache_key: &CacheKey) -> bool {
        self.admission.is_resident(cache_key.name())
    }

    /// Returns what admission is asked for, for one piece of work with the circuit's whole key.
    pub(super) fn key_demand(&self, circuit: &Circuit, job_priority: Option<i32>) -> Demand {
        let header = &circuit.key.header;
        Demand {
            tenant: circuit.tenant.clone(),
            slot: Slot::Compute,
            stage: Stage::Compute,
            key: Some(circuit.cache_key.demand(header.resident_bytes())),
            working_bytes: header.working_bytes(self.cores.count()),
            cost: cost::of_proof(header),
            later_cost: 0,
            job_priority,
        }
    }
}
