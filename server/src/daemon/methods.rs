//! The methods that a port serves, as their descriptors give them.

use prost::Message;
use prost_types::FileDescriptorSet;

/// One method of a gRPC service.
pub struct Method {
    /// The full name of its service, as in `proverd.v1.Prover`.
    pub service: String,
    /// Its full name, as in `proverd.v1.Prover/Prove`. A request's path is this after a slash.
    pub name: String,
    /// Whether its request or its response is a stream.
    pub is_stream: bool,
}

/// Lists the methods of the API, of health and of reflection.
pub fn all() -> Vec<Method> {
    let descriptor_sets = [
        proverd_proto::DESCRIPTORS,
        tonic_health::pb::FILE_DESCRIPTOR_SET,
        tonic_reflection::pb::v1::FILE_DESCRIPTOR_SET,
        tonic_reflection::pb::v1alpha::FILE_DESCRIPTOR_SET,
    ];
    let decode = |set: &[u8]| FileDescriptorSet::decode(set).expect("the build made them").file;
    let mut methods = Vec::new();
    for file in descriptor_sets.into_iter().flat_map(decode) {
        for service in &file.service {
            let service_name = format!("{}.{}", file.package(), service.name());
            methods.extend(service.method.iter().map(|method| Method {
                service: service_name.clone(),
                name: format!("{service_name}/{}", method.name()),
                is_stream: method.client_streaming() || method.server_streaming(),
            }));
        }
    }
    methods
}
