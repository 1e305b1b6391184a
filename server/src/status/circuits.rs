//! The circuits that the page lists.

use std::{sync::Arc, time::Duration};

use proverd_proto::v1;
use proverd_runtime::CheckOutcome;
use proverd_scheduler::{TenantName, as_tenant};
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::{
    convert::plain_name,
    journal::Outcome,
    service::{Service, State},
};

/// The rest of the page must not wait longer for a database that is in trouble.
const MAX_WAIT: Duration = Duration::from_secs(1);

/// Returns the first page of a tenant's circuits, or nothing if the database does not give it.
pub async fn of_tenant(state: &Arc<State>, tenant: &TenantName) -> Option<Value> {
    let service = Service(state.clone());
    let listing = as_tenant(tenant, service.first_circuits(tenant));
    let page = timeout(MAX_WAIT, listing).await.ok()?.ok()?;
    let rows: Value = page.circuits.into_iter().map(|circuit| row(state, tenant, circuit)).collect();
    Some(json!({ "rows": rows, "hasMore": !page.next_page_token.is_empty() }))
}

fn row(state: &State, tenant: &TenantName, circuit: v1::Circuit) -> Value {
    // A circuit has no counts if it has not been used here, or is past the limit on series.
    let counts = state.journal.usage.own_counts(tenant, &circuit.name.as_str().into()).map(|counts| {
        let failed =
            [Outcome::Refused, Outcome::Fault, Outcome::Expired].map(|outcome| counts.proofs(outcome));
        json!({
            "proved": counts.proofs(Outcome::Proved),
            "failed": failed.iter().sum::<u64>(),
            "valid": counts.checks(CheckOutcome::Valid),
            "invalid": counts.checks(CheckOutcome::Invalid),
        })
    });
    json!({
        "name": circuit.name,
        "state": plain_name(circuit.state().as_str_name(), "CIRCUIT_STATE_"),
        "key": circuit.files.unwrap_or_default().key_sha256,
        "isResident": circuit.resident,
        "problem": circuit.problem.map(|problem| problem.message),
        "counts": counts,
    })
}
