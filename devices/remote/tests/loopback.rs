//! A worker and its client, over a loopback connection.

use std::sync::{Arc, LazyLock};

use proptest::{prelude::*, test_runner::RngSeed};
use proverd_algebra::lanes::Isa;
use proverd_cpu::Cpu;
use proverd_engine::*;
use proverd_proto::v1::{
    self, engine_client::EngineClient, engine_server::EngineServer, run_program_request::Part,
};
use proverd_remote::{Bearer, Remote, Worker};
use tokio::runtime::Runtime;
use tonic::{
    Code,
    transport::{Channel, Server, server::TcpIncoming},
};

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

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

#[test]
fn bases_stay_resident_and_are_sent_again_once_the_worker_has_forgotten_them() {
    // The worker can keep one of these sets of bases, but not two.
    let remote = remote(3 * (500 << 10));
    let programs = [(); 2].map(|()| benchmark::program(Operator::MsmG1, Curve::Bn254, 12).unwrap());
    let bases = |program: &Program| {
        if let Op::Input(data) = &program.steps()[0].op { data.clone() } else { panic!() }
    };
    assert!(!remote.holds(&bases(&programs[0])));
    for program in programs.iter().cycle().take(4) {
        let outcome = remote.submit(program.clone(), &Cancel::default()).wait().unwrap();
        assert!(reference::matches(program, &outcome.outputs) && remote.holds(&bases(program)));
    }
    let too_large = benchmark::program(Operator::Ntt, Curve::Bn254, 14).unwrap();
    assert!(remote.submit(too_large, &Cancel::default()).wait().unwrap_err().to_string().contains("limit"));
}

fn any_step() -> impl Strategy<Value = v1::Step> {
    let length = prop_oneof![9 => 0..3u64, 1 => Just(u64::MAX)];
    (prop_oneof![Just(1), 0..16], prop::collection::vec(0..3u32, 0..3), 1..5, length, 0..3u64).prop_map(
        |(opcode, operands, kind, length, offset)| {
            let operands = if opcode == 1 { Vec::new() } else { operands };
            v1::Step { opcode, operands, kind, length, offset, ..Default::default() }
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_program_runs_or_is_refused(steps in prop::collection::vec(any_step(), 1..4), output in 0..3u32) {
        static CHANNEL: LazyLock<Channel> = LazyLock::new(|| worker(1 << 30));
        let inputs = steps.iter().zip(0..).filter(|(step, _)| step.opcode == 1).map(|(step, buffer)| {
            let bytes = [0, 32, 64, 128, 384][step.kind as usize] * step.length.min(3) as usize;
            Part::Input(v1::BufferChunk { buffer, data: vec![0; bytes].into() })
        });
        let first = Part::Program(v1::Program { curve: 1, steps: steps.clone(), outputs: vec![output] });
        let parts: Vec<_> = [first].into_iter().chain(inputs).map(|part| v1::RunProgramRequest { part: Some(part) }).collect();
        if let Err(status) = RUNTIME.block_on(EngineClient::new(CHANNEL.clone()).run_program(futures::stream::iter(parts))) {
            prop_assert!(matches!(status.code(), Code::InvalidArgument | Code::FailedPrecondition), "{status}");
        }
    }
}
