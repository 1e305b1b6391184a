use proverd_proto::v1::{self, devices_server::Devices};
use proverd_scheduler::{DeviceState, DeviceStatus, Error};
use tonic::{Request, Response};

use super::{Reply, Service, reply};
use crate::convert::Page;

fn describe(device: DeviceStatus) -> v1::Device {
    let state = match device.state {
        DeviceState::Ready => v1::DeviceState::Ready,
        DeviceState::Draining => v1::DeviceState::Draining,
        DeviceState::Quarantined => v1::DeviceState::Quarantined,
    };
    v1::Device {
        name: device.name,
        state: state.into(),
        secrets: device.trust.secrets,
        trusted: device.trust.trusted,
        active_programs: device.active_programs,
        fault: device.fault.unwrap_or_default(),
        ..proverd_remote::names::device(device.info, |curve, operator| {
            device.operators.contains(&(curve, operator))
        })
    }
}

#[tonic::async_trait]
impl Devices for Service {
    async fn list_devices(&self, request: Request<v1::ListDevicesRequest>) -> Reply<v1::ListDevicesResponse> {
        let api = self.for_caller(&request)?;
        let page = Page::new(request.get_ref().page_size, &request.get_ref().page_token)?;
        let mut devices: Vec<_> = api.workshop.pool.devices().into_iter().map(describe).collect();
        devices.retain(|device| page.after.as_ref().is_none_or(|after| device.name > *after));
        devices.sort_by(|a, b| a.name.cmp(&b.name));
        let next_page_token = page.cut(&mut devices, |device| &device.name);
        Ok(Response::new(v1::ListDevicesResponse { devices, next_page_token }))
    }

    async fn drain_device(&self, request: Request<v1::DrainDeviceRequest>) -> Reply<v1::Device> {
        let api = self.for_caller(&request)?;
        let (request, pool) = (request.into_inner(), &api.workshop.pool);
        reply(async {
            pool.set_draining(&request.name, !request.resume)?;
            let device = pool.devices().into_iter().find(|device| device.name == request.name);
            Ok(describe(device.ok_or(Error::NotFound("device"))?))
        })
        .await
    }
}
