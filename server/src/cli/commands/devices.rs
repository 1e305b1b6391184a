//! `proverd devices`: lists, drains and resumes a daemon's devices.

use clap::Args;
use proverd_proto::v1;
use serde_json::json;

use crate::{
    cli::{options::Options, print, remote},
    convert::{json::Fields, plain_name},
    problem::Result,
};

/// The largest page that the API gives, which is more than a pool has.
const PAGE_SIZE: i32 = 1000;
const COLUMNS: [&str; 8] =
    ["name", "kind", "state", "programs", "secrets", "trusted", "description", "fault"];

/// The arguments of `devices`.
#[derive(Args)]
pub struct Devices {
    /// First stop giving this device work
    #[arg(long, value_name = "NAME")]
    drain: Option<String>,
    /// First give this device work again
    #[arg(long, value_name = "NAME", conflicts_with = "drain")]
    resume: Option<String>,
}

/// Drains or resumes a device if one is named, and then prints them all.
pub async fn run(options: &Options, arguments: Devices) -> Result<()> {
    let mut service = remote::connect(options).await?.devices();
    let resume = arguments.resume.is_some();
    if let Some(name) = arguments.drain.or(arguments.resume) {
        service.drain_device(v1::DrainDeviceRequest { name, resume }).await?;
    }
    let request = v1::ListDevicesRequest { page_size: PAGE_SIZE, ..Default::default() };
    let page = service.list_devices(request).await?.into_inner();
    print::table(options, &COLUMNS, page.devices.iter().map(device_fields))
}

fn device_fields(device: &v1::Device) -> Fields {
    vec![
        ("name", json!(device.name)),
        ("kind", json!(plain_name(device.kind().as_str_name(), "DEVICE_KIND_"))),
        ("state", json!(plain_name(device.state().as_str_name(), "DEVICE_STATE_"))),
        ("programs", json!(device.active_programs)),
        ("secrets", json!(device.secrets)),
        ("trusted", json!(device.trusted)),
        ("description", json!(device.description)),
        ("fault", print::if_not_empty(&device.fault)),
    ]
}
