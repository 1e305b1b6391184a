//! The Devices service: listing and draining the pool's devices.

use proverd_proto::v1::{self, devices_server::Devices};
use proverd_scheduler::{DeviceName, DeviceState, DeviceStatus, Error, Pool};
use tonic::Request;

use super::{
    context::Service,
    rpc::{Reply, reply},
};
use crate::{convert::Page, problem::Result};

fn describe_device(device: DeviceStatus) -> v1::Device {
    let state = match device.state {
        DeviceState::Ready => v1::DeviceState::Ready,
        DeviceState::Draining => v1::DeviceState::Draining,
        DeviceState::Quarantined => v1::DeviceState::Quarantined,
    };
    let supports = |curve, operator| device.operators.contains(&(curve, operator));
    v1::Device {
        name: device.name.into(),
        state: state.into(),
        secrets: device.trust.secrets,
        trusted: device.trust.trusted,
        active_programs: device.active_programs,
        fault: device.fault.unwrap_or_default(),
        ..proverd_remote::names::device(device.info, supports)
    }
}

fn list(pool: &Pool, request: v1::ListDevicesRequest) -> Result<v1::ListDevicesResponse> {
    let page = Page::new(request.page_size, &request.page_token)?;
    let mut devices: Vec<v1::Device> = pool.devices().into_iter().map(describe_device).collect();
    if let Some(after) = &page.after {
        devices.retain(|device| device.name > *after);
    }
    devices.sort_by(|a, b| a.name.cmp(&b.name));
    let next_page_token = page.cut(&mut devices, |device| &device.name);
    Ok(v1::ListDevicesResponse { devices, next_page_token })
}

fn drain(pool: &Pool, request: v1::DrainDeviceRequest) -> Result<v1::Device> {
    let name = DeviceName::from(request.name);
    pool.set_draining(&name, !request.resume)?;
    let device = pool.devices().into_iter().find(|device| device.name == name);
    Ok(describe_device(device.ok_or(Error::NotFound("device"))?))
}

#[tonic::async_trait]
impl Devices for Service {
    async fn list_devices(&self, request: Request<v1::ListDevicesRequest>) -> Reply<v1::ListDevicesResponse> {
        let context = self.for_caller(&request)?;
        reply(list(&context.runtime.pool, request.into_inner()))
    }

    async fn drain_device(&self, request: Request<v1::DrainDeviceRequest>) -> Reply<v1::Device> {
        let context = self.for_caller(&request)?;
        reply(drain(&context.runtime.pool, request.into_inner()))
    }
}
