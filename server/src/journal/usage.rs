//! Counts of proofs and verifications for each circuit, in a bounded number of series.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use parking_lot::Mutex;
use prometheus::{CounterVec, IntCounterVec, Opts, Registry, proto::MetricFamily};
use proverd_runtime::CheckOutcome;
use proverd_scheduler::{CircuitName, TenantName, register};
use tokio::time::Instant;

use super::ending::Outcome;

/// The label of what has no series of its own. No circuit or tenant can have this name.
const OTHER: &str = "(other)";
const MAX_CIRCUITS: usize = 256;
const MAX_CIRCUITS_OF_A_TENANT: usize = 64;
const MAX_TENANTS: usize = 128;
/// A circuit that has been idle for this long gives its series up, if another needs them.
const IDLE: Duration = Duration::from_secs(3600);

/// What one circuit has been used for on this replica.
#[derive(Default)]
pub struct Counts {
    proofs: [AtomicU64; Outcome::ALL.len()],
    proving_micros: AtomicU64,
    checks: [AtomicU64; CheckOutcome::ALL.len()],
}

impl Counts {
    /// Counts a proof's end, and its time if it was made.
    pub(super) fn add_proof(&self, outcome: Outcome, took: Duration) {
        self.proofs[outcome as usize].fetch_add(1, Relaxed);
        if outcome == Outcome::Proved {
            self.proving_micros.fetch_add(took.as_micros() as u64, Relaxed);
        }
    }

    /// Counts the answer for a proof that was to be verified.
    pub fn add_check(&self, outcome: CheckOutcome) {
        self.checks[outcome as usize].fetch_add(1, Relaxed);
    }

    /// How many proofs have had this outcome.
    pub fn proofs(&self, outcome: Outcome) -> u64 {
        self.proofs[outcome as usize].load(Relaxed)
    }

    /// How many verifications have had this outcome.
    pub fn checks(&self, outcome: CheckOutcome) -> u64 {
        self.checks[outcome as usize].load(Relaxed)
    }
}

struct NamedCircuit {
    counts: Arc<Counts>,
    last_used: Instant,
}

#[derive(Default)]
struct TenantUsage {
    circuits: HashMap<CircuitName, NamedCircuit>,
    other_circuits: Arc<Counts>,
}

/// The counts of all circuits.
#[derive(Default)]
pub struct Usage {
    tenants: Mutex<HashMap<TenantName, TenantUsage>>,
    other_tenants: Arc<Counts>,
}

/// Returns a tenant's part, which is added if there is room.
fn part_of<'a>(
    tenants: &'a mut HashMap<TenantName, TenantUsage>,
    tenant: &TenantName,
) -> Option<&'a mut TenantUsage> {
    if !tenants.contains_key(tenant) && tenants.len() < MAX_TENANTS {
        tenants.insert(tenant.clone(), TenantUsage::default());
    }
    tenants.get_mut(tenant)
}

impl Usage {
    /// Gives a circuit series of its own, if there is room. It must exist, so that a wrong name takes none.
    pub fn admit(&self, tenant: &TenantName, circuit: &CircuitName) {
        let now = Instant::now();
        let mut tenants = self.tenants.lock();
        let Some(own) = part_of(&mut tenants, tenant) else { return };
        if let Some(known) = own.circuits.get_mut(circuit) {
            known.last_used = now;
            return;
        }
        let has_room = |tenants: &HashMap<TenantName, TenantUsage>| {
            let of_all: usize = tenants.values().map(|usage| usage.circuits.len()).sum();
            of_all < MAX_CIRCUITS && tenants[tenant].circuits.len() < MAX_CIRCUITS_OF_A_TENANT
        };
        if !has_room(&tenants) {
            for usage in tenants.values_mut() {
                usage.circuits.retain(|_, named| now < named.last_used + IDLE);
            }
        }
        if has_room(&tenants)
            && let Some(own) = tenants.get_mut(tenant)
        {
            own.circuits.insert(circuit.clone(), NamedCircuit { counts: Arc::default(), last_used: now });
        }
    }

    /// Returns the counts that work with a circuit goes into.
    pub fn counts_for(&self, tenant: &TenantName, circuit: Option<&CircuitName>) -> Arc<Counts> {
        let mut tenants = self.tenants.lock();
        let Some(own) = part_of(&mut tenants, tenant) else { return self.other_tenants.clone() };
        let named = circuit.and_then(|name| own.circuits.get(name));
        named.map_or(&own.other_circuits, |named| &named.counts).clone()
    }

    /// Returns a circuit's own counts, if it has any.
    pub fn own_counts(&self, tenant: &TenantName, circuit: &CircuitName) -> Option<Arc<Counts>> {
        Some(self.tenants.lock().get(tenant)?.circuits.get(circuit)?.counts.clone())
    }

    /// Returns the counts as metrics. They are in no registry, since only some scrapers may see the names.
    pub fn gather(&self) -> Vec<MetricFamily> {
        let registry = Registry::new();
        let counters = |name, help| {
            register(&registry, IntCounterVec::new(Opts::new(name, help), &["tenant", "circuit", "outcome"]))
        };
        let proofs = counters("proverd_circuit_proofs_total", "Requests for a proof that have ended.");
        let checks =
            counters("proverd_circuit_verifications_total", "Proofs that were given to be verified.");
        let seconds = Opts::new("proverd_circuit_proof_seconds_total", "Time from the request to the proof.");
        let seconds = register(&registry, CounterVec::new(seconds, &["tenant", "circuit"]));
        let write = |tenant: &str, circuit: &str, counts: &Counts| {
            for outcome in Outcome::ALL {
                proofs.with_label_values(&[tenant, circuit, outcome.name()]).inc_by(counts.proofs(outcome));
            }
            for outcome in CheckOutcome::ALL {
                checks.with_label_values(&[tenant, circuit, outcome.name()]).inc_by(counts.checks(outcome));
            }
            let proving = Duration::from_micros(counts.proving_micros.load(Relaxed));
            seconds.with_label_values(&[tenant, circuit]).inc_by(proving.as_secs_f64());
        };

        // The counts are copied out first, since every verification needs the lock.
        let mut all = Vec::new();
        for (tenant, usage) in self.tenants.lock().iter() {
            all.push((tenant.clone(), OTHER.into(), usage.other_circuits.clone()));
            let named = usage.circuits.iter();
            all.extend(named.map(|(circuit, named)| (tenant.clone(), circuit.clone(), named.counts.clone())));
        }
        for (tenant, circuit, counts) in all {
            write(&tenant, &circuit, &counts);
        }
        write(OTHER, OTHER, &self.other_tenants);
        registry.gather()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn series_are_bounded_and_no_count_is_lost() {
        let usage = Usage::default();
        let use_circuit = |tenant: u32, circuit: u32| {
            let (tenant, circuit) = (tenant.to_string().into(), circuit.to_string().into());
            usage.admit(&tenant, &circuit);
            usage.counts_for(&tenant, Some(&circuit)).add_proof(Outcome::Proved, Duration::from_secs(1));
            usage.own_counts(&tenant, &circuit).is_some()
        };
        assert_eq!((0..100).filter(|&circuit| use_circuit(0, circuit)).count(), 64);
        for tenant in 1..200 {
            for circuit in 0..10 {
                use_circuit(tenant, circuit);
            }
        }
        let families = usage.gather();
        let seconds = families.iter().find(|family| family.name().contains("seconds")).unwrap().get_metric();
        assert_eq!(seconds.len(), 256 + 128 + 1);
        assert_eq!(
            seconds.iter().map(|series| series.get_counter().get_value()).sum::<f64>(),
            100.0 + 1990.0
        );

        assert!(!use_circuit(0, 99));
        tokio::time::sleep(IDLE).await;
        assert!(use_circuit(0, 99));
    }
}
