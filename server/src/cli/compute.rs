//! `pairing` and `msm`, in hex as the EIPs have it.

use std::sync::Arc;

use proverd_proto::v1::{self, UploadKind, job::Outcome, payload, submit_job_request::Work};
use proverd_protocols::{Source, formats::text};
use proverd_scheduler::{Sender, Tenant};
use serde_json::json;

use super::{
    args::{Operands, Options, WhichGroup},
    client::{Client, MAX_INLINE_BYTES, patiently},
    files, local_workshop, print,
};
use crate::{
    convert,
    problem::{Problem, Result},
    workshop::{Caller, Task},
};

const MAX_HEX_BYTES: u64 = 4 << 30;
const EIP: i32 = v1::PointEncoding::Eip as i32;

pub async fn pairing(options: &Options, operands: Operands, want_value: bool) -> Result<()> {
    let (curve, device_kind) = (convert::curve(options.required_curve()?).into(), options.device_kind()?);
    let request = v1::ComputePairingRequest { curve, encoding: EIP, pairs: None, want_value, device_kind };
    run(options, operands, Task::Pairing(request)).await
}

pub async fn msm(options: &Options, operands: Operands, group: WhichGroup) -> Result<()> {
    let (curve, device_kind) = (convert::curve(options.required_curve()?).into(), options.device_kind()?);
    let request =
        v1::ComputeMsmRequest { curve, group: group.into(), encoding: EIP, terms: None, device_kind };
    run(options, operands, Task::Msm(request)).await
}

async fn run(options: &Options, operands: Operands, mut task: Task) -> Result<()> {
    let bytes = text::hex(&files::read_text(&operands.file, "input", "hex", MAX_HEX_BYTES)?, "input")?;
    task.plan(bytes.size())?;
    if options.server().is_none() && !operands.detach {
        let (outcome, _) = local_workshop(options)?
            .compute(&Tenant::named(Tenant::DEFAULT), Caller::Call(Sender::LOCAL), &task, Arc::new(bytes))
            .await?;
        return print_result(options, &outcome);
    }
    let client = Client::connect(options).await?;
    let source = match bytes.size() {
        ..=MAX_INLINE_BYTES => payload::Source::Data(bytes.into()),
        _ => payload::Source::Sha256(
            client.upload("input", UploadKind::Artifact, &(Arc::new(bytes) as _)).await?.sha256,
        ),
    };
    *task.payload().1 = Some(v1::Payload { source: Some(source) });
    if operands.detach {
        let request = v1::SubmitJobRequest { work: Some(Work::from(task)), ..Default::default() };
        let job =
            patiently(async || Ok(client.jobs().submit_job(request.clone()).await?.into_inner())).await?;
        return if options.json { print::job(options, &job) } else { print::line(job.id) };
    }
    let call = async || {
        Ok(match task.clone() {
            Task::Pairing(request) => {
                Outcome::Pairing(client.pairings().compute_pairing(request).await?.into_inner())
            }
            Task::Msm(request) => Outcome::Msm(client.pairings().compute_msm(request).await?.into_inner()),
            Task::Ntt(request) => Outcome::Ntt(client.pairings().compute_ntt(request).await?.into_inner()),
        })
    };
    print_result(options, &patiently(call).await?)
}

pub fn print_result(options: &Options, outcome: &Outcome) -> Result<()> {
    let (result, ran) = match outcome {
        Outcome::Pairing(product) if product.value.is_empty() => {
            (format!("{:064x}", u8::from(product.is_one)), &product.ran)
        }
        Outcome::Pairing(product) => (hex::encode(&product.value), &product.ran),
        Outcome::Msm(sum) => (hex::encode(&sum.point), &sum.ran),
        _ => {
            return Err(Problem::new(
                v1::ErrorReason::WrongState,
                "the job's result can be fetched only over gRPC",
            ));
        }
    };
    print::line(if options.json {
        json!({ "result": result, "ran": print::ran(ran) }).to_string()
    } else {
        result
    })
}
