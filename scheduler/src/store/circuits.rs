//! The table of circuits, which binds a tenant's names to uploads.

use sqlx::{Row, any::AnyRow, query};

use super::{database::Store, stored_enum::stored_enum};
use crate::{
    clock::Millis,
    error::Result,
    ids::{BindingId, CircuitName, TenantName, UploadId},
};

stored_enum! {
    /// How far a circuit's validation has come.
    CircuitState {
        /// A replica is checking its files.
        Validating = "validating",
        /// It has passed, and can be used.
        Ready = "ready",
        /// It was refused, and its name can be bound again.
        Failed = "failed",
    }
}

/// A registered circuit, as it is stored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CircuitRecord {
    /// The name of the tenant that it belongs to.
    pub tenant: TenantName,
    /// Its name, which is unique within the tenant.
    pub name: CircuitName,
    /// The id of the upload with its key.
    pub key_upload: UploadId,
    /// The id of the upload with its constraints.
    pub r1cs_upload: Option<UploadId>,
    /// The id of the upload with its witness generator.
    pub generator_upload: Option<UploadId>,
    /// How far its validation has come.
    pub state: CircuitState,
    /// The caller's description of the circuit.
    pub message: Vec<u8>,
    /// An id that is unique to this binding of the name.
    pub binding: BindingId,
}

fn circuit_from_row(row: AnyRow) -> Result<CircuitRecord> {
    Ok(CircuitRecord {
        tenant: row.try_get("tenant")?,
        name: row.try_get("name")?,
        key_upload: row.try_get("key_upload")?,
        r1cs_upload: row.try_get("r1cs_upload")?,
        generator_upload: row.try_get("generator_upload")?,
        state: CircuitState::from_column(row.try_get("state")?)?,
        message: row.try_get("message")?,
        binding: row.try_get("binding")?,
    })
}

impl Store {
    /// Binds a name to a circuit. Returns false, and changes nothing, if the name is bound, has not failed,
    /// and `replace` is off.
    pub async fn bind_circuit(
        &self,
        new: &CircuitRecord,
        replace: bool,
        lease_until: Millis,
    ) -> Result<bool> {
        let insert = query(
            "INSERT INTO circuits (tenant, name, key_upload, r1cs_upload, state, message, binding, lease_until,
                                   generator_upload)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $9, $10)
             ON CONFLICT (tenant, name) DO UPDATE SET key_upload = $3, r1cs_upload = $4, state = $5, message = $6, binding = $7,
                                                      lease_until = $9, generator_upload = $10
             WHERE circuits.state = 'failed' OR $8 = 1",
        );
        let insert = insert
            .bind(&new.tenant)
            .bind(&new.name)
            .bind(&new.key_upload)
            .bind(&new.r1cs_upload)
            .bind(new.state.name())
            .bind(&new.message)
            .bind(&new.binding)
            .bind(i64::from(replace))
            .bind(lease_until)
            .bind(&new.generator_upload);
        self.write_if(insert).await
    }

    /// Records the end of a validation, unless the name has been bound again meanwhile.
    pub async fn settle_circuit(&self, settled: &CircuitRecord) -> Result<()> {
        let update = query(
            "UPDATE circuits SET state = $4, message = $5
             WHERE tenant = $1 AND name = $2 AND binding = $3 AND state = 'validating'",
        );
        let update = update
            .bind(&settled.tenant)
            .bind(&settled.name)
            .bind(&settled.binding)
            .bind(settled.state.name())
            .bind(&settled.message);
        self.write(update).await?;
        Ok(())
    }

    /// Reads one circuit.
    pub async fn circuit(&self, tenant: &TenantName, name: &CircuitName) -> Result<Option<CircuitRecord>> {
        let select = query("SELECT * FROM circuits WHERE tenant = $1 AND name = $2").bind(tenant).bind(name);
        let row = self.read_optional(select).await?;
        row.map(circuit_from_row).transpose()
    }

    /// Lists circuits in order of name, from after the given one.
    pub async fn circuits_after(
        &self,
        tenant: &TenantName,
        after: Option<&CircuitName>,
        limit: u32,
    ) -> Result<Vec<CircuitRecord>> {
        let select = query("SELECT * FROM circuits WHERE tenant = $1 AND name > $2 ORDER BY name LIMIT $3");
        let after = after.map_or("", CircuitName::as_str);
        let rows = self.read_all(select.bind(tenant).bind(after).bind(i64::from(limit))).await?;
        rows.into_iter().map(circuit_from_row).collect()
    }

    /// Takes on the validations whose lease ended before `leases_before`.
    pub async fn claim_validations(
        &self,
        leases_before: Millis,
        lease_until: Millis,
    ) -> Result<Vec<CircuitRecord>> {
        let update = query(
            "UPDATE circuits SET lease_until = $2 WHERE state = 'validating' AND lease_until < $1 RETURNING *",
        );
        let rows = self.write_returning(update.bind(leases_before).bind(lease_until)).await?;
        rows.into_iter().map(circuit_from_row).collect()
    }

    /// Extends the lease of a validation. Returns false if the validation is no longer wanted.
    pub async fn renew_validation(&self, record: &CircuitRecord, lease_until: Millis) -> Result<bool> {
        let update = query(
            "UPDATE circuits SET lease_until = $4 WHERE tenant = $1 AND name = $2 AND binding = $3 AND state = 'validating'",
        );
        let update = update.bind(&record.tenant).bind(&record.name).bind(&record.binding).bind(lease_until);
        self.write_if(update).await
    }

    /// Unbinds a name. Returns false if it was not bound.
    pub async fn delete_circuit(&self, tenant: &TenantName, name: &CircuitName) -> Result<bool> {
        let delete = query("DELETE FROM circuits WHERE tenant = $1 AND name = $2").bind(tenant).bind(name);
        self.write_if(delete).await
    }
}
