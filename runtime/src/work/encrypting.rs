//! Identity-based encryption of short messages, such as file keys.

use bytes::Bytes;
use proverd_engine::{DeviceKind, Ran};
use proverd_protocols::{
    Host,
    formats::drand::Chain,
    ibe::{self, Ciphertext, Identity},
    operators::WhichGroup,
};
use proverd_scheduler::Tenant;

use crate::{error::Result, runtime::Runtime};

/// An identity under a master public key, to which a message can be encrypted.
pub struct Recipient {
    /// The master public key, in the Zcash encoding.
    pub public_key: Bytes,
    /// A name, or a round of drand.
    pub identity: Identity,
}

impl Recipient {
    /// Refuses a round of drand's quicknet that has passed, since anyone could open what is encrypted to it.
    pub fn check_round_is_to_come(&self) -> Result<()> {
        let quicknet = Chain::quicknet();
        if let Identity::Round(round) = self.identity
            && self.public_key == quicknet.public_key
        {
            quicknet.require_future(round)?;
        }
        Ok(())
    }
}

impl Runtime {
    /// Encrypts a message to a recipient whose master public key is in `key_group`.
    ///
    /// It encrypts to any round. [`Recipient::check_round_is_to_come`] refuses one that has passed.
    pub async fn encrypt_to_identity(
        &self,
        tenant: &Tenant,
        key_group: WhichGroup,
        recipient: Recipient,
        message: Bytes,
        pin: Option<DeviceKind>,
    ) -> Result<(Ciphertext, Ran)> {
        let encrypt = move |host: &Host| {
            ibe::encrypt(host, key_group, &recipient.public_key, &recipient.identity, &message)
        };
        self.run_light(tenant, pin, encrypt).await
    }
}
