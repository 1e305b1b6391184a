//! A worker and its client, over a loopback connection.

use std::sync::{Arc, LazyLock};

use proptest::{prelude::*, test_runner::RngSeed};
use proverd_algebra::lanes::Isa;
use proverd_cpu::Cpu;
use proverd_engine::*;
use proverd_proto::{
    Bearer,
    v1::{self, Opcode, engine_client::EngineClient, engine_server::EngineServer, run_program_request::Part},
};
use proverd_remote::{Remote, Worker};
use tokio::runtime::Runtime;
use tonic::{
    Code,
    transport::{Channel, Server, server::TcpIncoming},
};

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

/// Starts a worker for the CPU, and returns a channel to it.
fn worker(memory_bytes: u64) -> Channel {
    let _inside = RUNTIME.enter();
    let incoming = TcpIncoming::bind("127.0.0.1:0".parse().unwrap()).unwrap().with_nodelay(Some(true));
    let url = format!("http://{}", incoming.local_addr().unwrap());
    let worker = Worker::new(Arc::new(Cpu::new(Cores::inline(), Isa::best())), memory_bytes);
    RUNTIME.spawn(Server::builder().serve_with_incoming(EngineServer::new(worker), incoming));
    Channel::from_shared(url).unwrap().connect_lazy()
}

fn remote(memory_bytes: u64) -> Remote {
    let remote = RUNTIME.block_on(async {
        Remote::new(worker(memory_bytes), Bearer::default(), "here".into(), |_| Default::default())
    });
    assert!(!remote.supports(Curve::Bn254, Operator::Ntt));
    remote.reopen().unwrap();
    remote
}

#[test]
fn a_remote_cpu_matches_the_reference() {
    assert!(conformance::check(&remote(1 << 30), 5).unwrap() > 1000);
}

fn bases(msm: &Program) -> Data {
    let Op::Input(data) = &msm.steps()[0].op else { panic!("an MSM starts with its bases") };
    data.clone()
}

#[test]
fn bases_stay_resident_and_are_sent_again_once_the_worker_has_forgotten_them() {
    // The worker can keep one of these sets of bases, but not two.
    let remote = remote(3 * (500 << 10));
    let programs = [(); 2].map(|()| benchmark::program(Operator::MsmG1, Curve::Bn254, 12).unwrap());
    assert!(!remote.holds(&bases(&programs[0])));
    for program in programs.iter().cycle().take(4) {
        let outcome = remote.submit(program.clone(), &Cancel::default()).wait().unwrap();
        assert!(reference::matches(program, &outcome.outputs));
        assert!(remote.holds(&bases(program)));
    }
    let too_large = benchmark::program(Operator::Ntt, Curve::Bn254, 14).unwrap();
    let error = remote.submit(too_large, &Cancel::default()).wait().unwrap_err();
    assert!(error.to_string().contains("limit"));
}

const INPUT: i32 = Opcode::Input as i32;
/// The size of an element on BN254, by its `ElementKind`.
const ELEMENT_BYTES: [usize; 5] = [0, 32, 64, 128, 384];

fn any_step() -> impl Strategy<Value = v1::Step> {
    let opcode = prop_oneof![Just(INPUT), 0..16];
    let operands = prop::collection::vec(0..3u32, 0..3);
    let length = prop_oneof![9 => 0..3u64, 1 => Just(u64::MAX)];
    (opcode, operands, 1..5, length, 0..3u64).prop_map(|(opcode, operands, kind, length, offset)| {
        let operands = if opcode == INPUT { Vec::new() } else { operands };
        v1::Step { opcode, operands, kind, length, offset, ..Default::default() }
    })
}

/// Returns the messages of a program on BN254 whose inputs are zeros.
fn messages(steps: Vec<v1::Step>, output: u32) -> Vec<v1::RunProgramRequest> {
    let curve = v1::Curve::Bn254.into();
    let mut parts = vec![Part::Program(v1::Program { curve, steps: steps.clone(), outputs: vec![output] })];
    for (step, buffer) in steps.iter().zip(0..) {
        if step.opcode == INPUT {
            let bytes = ELEMENT_BYTES[step.kind as usize] * step.length.min(3) as usize;
            parts.push(Part::Input(v1::BufferChunk { buffer, data: vec![0; bytes].into() }));
        }
    }
    parts.into_iter().map(|part| v1::RunProgramRequest { part: Some(part) }).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_program_runs_or_is_refused(steps in prop::collection::vec(any_step(), 1..4), output in 0..3u32) {
        static CHANNEL: LazyLock<Channel> = LazyLock::new(|| worker(1 << 30));
        let mut client = EngineClient::new(CHANNEL.clone());
        let call = client.run_program(futures::stream::iter(messages(steps, output)));
        if let Err(status) = RUNTIME.block_on(call) {
            prop_assert!(matches!(status.code(), Code::InvalidArgument | Code::FailedPrecondition), "{status}");
        }
    }
}
