use proverd_proto::v1::{self, DeviceState, devices_server::Devices};
use proverd_scheduler::{DeviceStatus, Error};
use tonic::{Request, Response};

use super::{Api, Reply, reply};
use crate::convert::{self, Page};

fn describe(device: DeviceStatus) -> v1::Device {
    let capabilities = device.operators.into_iter().map(|(curve, operators)| v1::Capability {
        curve: convert::curve(curve).into(),
        operators: operators.into_iter().map(|operator| operator.name().into()).collect(),
    });
    v1::Device {
        name: device.name,
        kind: convert::device_kind(device.info.kind).into(),
        state: if device.draining { DeviceState::Draining } else { DeviceState::Ready }.into(),
        description: device.info.description,
        capabilities: capabilities.collect(),
        memory_bytes: device.info.memory_bytes.unwrap_or(0),
        // Every device of the pool is local.
        secrets: true,
        trusted: true,
        active_programs: device.active_programs,
    }
}

#[tonic::async_trait]
impl Devices for Api {
    async fn list_devices(&self, request: Request<v1::ListDevicesRequest>) -> Reply<v1::ListDevicesResponse> {
        let page = Page::new(request.get_ref().page_size, &request.get_ref().page_token)?;
        let mut devices: Vec<_> = self.workshop.pool.devices().into_iter().map(describe).collect();
        devices.retain(|device| page.after.as_ref().is_none_or(|after| device.name > *after));
        devices.sort_by(|a, b| a.name.cmp(&b.name));
        let next_page_token = page.cut(&mut devices, |device| &device.name);
        Ok(Response::new(v1::ListDevicesResponse { devices, next_page_token }))
    }

    async fn drain_device(&self, request: Request<v1::DrainDeviceRequest>) -> Reply<v1::Device> {
        let (request, pool) = (request.into_inner(), &self.workshop.pool);
        reply(async {
            pool.set_draining(&request.name, !request.resume)?;
            let device = pool.devices().into_iter().find(|device| device.name == request.name);
            Ok(describe(device.ok_or(Error::NotFound("device"))?))
        })
        .await
    }
}
