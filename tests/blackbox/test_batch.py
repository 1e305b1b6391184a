"""Many proofs: verify-batch, other ecosystems' files, and the gathering of single calls."""

import json
import random
import subprocess

import grpc
import pytest
from harness import BINARY, ROOT, SMALL, environment, run
from proverd.v1 import verifier_pb2 as verifier
from proverd.v1 import verifier_pb2_grpc

PROOF, PUBLIC = (json.loads(path.read_text()) for path in (SMALL.proof, SMALL.public))
VALID = json.dumps({"proof": PROOF, "public": PUBLIC})
INVALID = json.dumps({"proof": PROOF, "public": ["7", *PUBLIC[1:]]})
CALLDATA = (SMALL.folder / "calldata.txt").read_text()
GNARK = json.loads((ROOT / "tests/fixtures/gnark.json").read_text())


@pytest.fixture(params=["in-process", "daemon"])
def anywhere(request, serve):
    return run if request.param == "in-process" else serve().run


def first_words(done):
    return [line.split(":")[0] for line in done.stdout.splitlines()]


def test_a_bad_line_is_refused_by_its_number_and_spoils_no_other(anywhere, tmp_path):
    bad = {
        b'{"proof": {}': "JSON",
        b"\xff\xfe\x00": "UTF-8",
        json.dumps({"proof": PROOF}).encode(): "no field public",
        json.dumps({"proof": PROOF, "public": PUBLIC[1:]}).encode(): "public signals",
        json.dumps({"proof": PROOF | {"pi_a": ["1", "3", "1"]}, "public": PUBLIC}).encode(): "curve",
        json.dumps({"proof": "00", "public": PUBLIC}).encode(): "format",
        b"[" + b" " * (4 << 20) + b"]": "limit",
        f"{VALID}\r{VALID}".encode(): "CR alone",
        f"[{VALID}]".encode(): "one on each line",
        json.dumps({"calldata": [[1, 2], [[0, 0], [0, 0]], [1, 2], [0] * 140_000]}).encode(): "limit",
    }
    file = tmp_path / "proofs.jsonl"
    file.write_bytes(b"".join(VALID.encode() + b"\n\n" + line + b"\n" for line in bad) + INVALID.encode())
    answers = anywhere("verify-batch", SMALL.verifying_key, file, status=2).stdout.splitlines()
    assert answers[::2] == ["valid"] * len(bad) + ["invalid"]
    for index, (answer, word) in enumerate(zip(answers[1::2], bad.values(), strict=True)):
        assert answer.startswith(f"refused: line {3 * index + 3}: ") and word in answer

    objects = anywhere("verify-batch", SMALL.verifying_key, file, "--json", status=2).stdout.splitlines()
    assert json.loads(objects[0]) == {"line": 1, "verdict": "valid"}
    assert json.loads(objects[7])["reason"] == "PUBLIC_COUNT_MISMATCH"


def test_an_id_is_echoed_as_it_was_written(tmp_path):
    ids = ['"a\\nb"', "123456789012345678901234567890", '{"block":[1,2]}']
    lines = [f'{{"id": {ids[0]}, {VALID[1:]}', f'{{"id": {ids[1]}, {INVALID[1:]}', f'{{"id": {ids[2]}}}', VALID]
    (tmp_path / "batch").write_text("\n".join(lines))
    answers = run("verify-batch", SMALL.verifying_key, tmp_path / "batch", "--json", status=2).stdout.splitlines()
    assert [json.loads(answer)["verdict"] for answer in answers] == ["valid", "invalid", "refused", "valid"]
    assert all(f'"id":{each}' in answer for each, answer in zip(ids, answers[:3], strict=True))
    assert "id" not in json.loads(answers[3])


def test_a_stray_first_line_is_not_taken_for_an_array(tmp_path):
    (tmp_path / "batch").write_text(f"[INFO] started\n{VALID}\n")
    assert first_words(run("verify-batch", SMALL.verifying_key, tmp_path / "batch", status=2)) == ["refused", "valid"]


@pytest.mark.parametrize("seed", range(6))
def test_an_array_gets_the_answers_of_its_lines_and_a_cut_one_never_passes(seed, tmp_path):
    rng = random.Random(seed)
    items = [json.loads(rng.choice([VALID, INVALID, "{}"])) | {"id": f'],"{index}'} for index in range(150)]
    text = json.dumps(items, indent=rng.choice([None, 2, "\t"])).replace("\n", rng.choice(["\n", "\r\n"]))

    def answers(text):
        (tmp_path / "batch").write_bytes(text.encode(["utf-8", "utf-8-sig", "utf-16"][seed % 3]))
        return run("verify-batch", SMALL.verifying_key, tmp_path / "batch", "--json", status=2)

    expected = answers("\n".join(map(json.dumps, items))).stdout
    assert answers(f"\n {text}\n").stdout == expected
    for broken in [text[: rng.randrange(1, len(text))], text[:-1], text + "[]"]:
        done = answers(broken)
        assert expected.startswith(done.stdout) and "array is broken" in done.stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_works_as_people_save_it(encoding, tmp_path):
    file = tmp_path / "proofs.jsonl"
    file.write_bytes(f"\r\n{VALID}\r\n \t\r\n{INVALID} \r\n{VALID}".encode(encoding))
    assert run("verify-batch", SMALL.verifying_key, file, status=1).stdout == "valid\ninvalid\nvalid\n"
    file.write_bytes("\r\n".encode(encoding))
    assert "empty" in run("verify-batch", SMALL.verifying_key, file, status=2).stderr


def test_answers_keep_their_order_through_many_batches(anywhere, tmp_path):
    truth = [index % 97 != 5 and not 900 <= index < 1000 for index in range(1500)]
    file = tmp_path / "proofs.jsonl"
    file.write_text("".join(f"{VALID if is_valid else INVALID}\n" for is_valid in truth))
    answers = first_words(anywhere("verify-batch", SMALL.verifying_key, file, status=1))
    assert answers == ["valid" if is_valid else "invalid" for is_valid in truth]


def test_a_pipe_is_answered_line_by_line():
    command = [BINARY, "verify-batch", SMALL.verifying_key, "-"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, **pipes, text=True, env=environment(None)) as child:
        for line, answer in [(VALID, "valid\n"), (INVALID, "invalid\n")]:
            print(line, file=child.stdin, flush=True)
            assert child.stdout.readline() == answer
    assert child.returncode == 1


def test_a_proof_can_be_calldata(anywhere, tmp_path):
    a, b, c, public = json.loads(f"[{CALLDATA}]")
    words = "".join(word[2:] for word in [*a, *b[0], *b[1], *c, *public])
    forms = [CALLDATA, f"[{CALLDATA}]", words, f"0x11479fea{words}\r\n"]
    file = tmp_path / "calldata"
    for form in forms:
        file.write_text(form)
        assert anywhere("verify", SMALL.verifying_key, "--calldata", file).stdout == "valid\n"

    forms += [words[:-64] + "00" * 32, words[:-64] + "ff" * 32, words[:-2], "00" * 64 + "11" * 448]
    file.write_text("".join(json.dumps({"calldata": form}) + "\n" for form in forms))
    done = anywhere("verify-batch", SMALL.verifying_key, file, status=2)
    assert first_words(done) == ["valid"] * 4 + ["invalid"] + ["refused"] * 3


@pytest.mark.parametrize("made", GNARK[2::3], ids=lambda made: made["curve"])
def test_a_registered_gnark_key_needs_no_more_flags(daemon, made, tmp_path):
    key, proof, public = (tmp_path / name for name in ("vk.bin", "proof.bin", "public.bin"))
    for path, field in [(key, "key"), (proof, "raw_proof"), (public, "public")]:
        path.write_bytes(bytes.fromhex(made[field]))
    dialect = ["--format", "gnark", "--curve", made["curve"]]
    assert "--curve" in run("verify", key, public, proof, "--format", "gnark", status=2).stderr
    assert "gnark" in run("verify", key, public, proof, status=2).stderr
    assert "not be overwritten" in run("prove", SMALL.key, SMALL.witness, key, public, status=2).stderr
    assert json.loads(daemon.run("circuit", "add", "g", key, *dialect, "--json").stdout)["format"] == "gnark"
    assert daemon.run("verify", "g", public, proof).stdout == "valid\n"
    exported = subprocess.check_output([BINARY, "--server", daemon.address, "circuit", "export", "g"])
    assert exported == key.read_bytes()

    key.write_text(f"0x{made['raw_key']}\n")
    proof.write_text(made["proof"].upper(), encoding="utf-8-sig")
    public.write_text('["13", 42]')
    assert run("verify", key, public, proof, *dialect).stdout == "valid\n"
    proof.write_text(made["proof"][:-1])
    assert "truncated" in run("verify", key, public, proof, *dialect, status=2).stderr
    lines = [{"proof": made["proof"], "public": signals} for signals in (made["public"], [13, 42], [13, 43])]
    proof.write_text("\n".join(map(json.dumps, lines)))
    assert first_words(daemon.run("verify-batch", "g", proof, status=1)) == ["valid", "valid", "invalid"]


def test_a_proof_is_written_in_arkworks_form_on_request(daemon, outputs):
    daemon.run("circuit", "add", "c", SMALL.key)
    daemon.run("prove", "c", SMALL.witness, *outputs, "--format", "arkworks")
    values = b"".join(int(value).to_bytes(32, "little") for value in PUBLIC)
    assert outputs[1].read_bytes() == len(PUBLIC).to_bytes(8, "little") + values
    assert daemon.run("verify", "c", outputs[1], outputs[0], "--format", "arkworks").stdout == "valid\n"


def request(line):
    entry = json.loads(line)
    files = {"proof_json": json.dumps(entry["proof"]), "public_json": json.dumps(entry["public"])}
    return verifier.VerifyRequest(circuit={"name": "c"}, proof={"snarkjs": files})


def connect(daemon):
    options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
    return verifier_pb2_grpc.VerifierStub(grpc.insecure_channel(daemon.address, options))


def test_single_calls_from_many_clients_share_batches_and_an_offender_is_set_apart(serve):
    daemon = serve("--threads", "1")
    daemon.run("circuit", "add", "c", SMALL.verifying_key)
    clients, offender = [connect(daemon) for _ in range(4)], connect(daemon)
    valid = request(VALID)
    # The long batch keeps the only slot busy while the calls arrive.
    busy = clients[0].BatchVerify.future(verifier.BatchVerifyRequest(requests=[valid] * 2000))
    calls = [clients[index % 4].Verify.future(valid) for index in range(400)]
    assert {call.result().verdict for call in calls} == {verifier.VERDICT_VALID}
    assert len(busy.result().results) == 2000
    assert daemon.metric('proverd_batch_size_sum{lane="main"}') == 2400
    assert daemon.metric('proverd_batch_size_count{lane="main"}') < 300
    assert daemon.metric('proverd_batch_wait_seconds_count{lane="main"}') == 2400

    for _ in range(3):
        assert offender.Verify(request(INVALID)).verdict == verifier.VERDICT_INVALID
        assert clients[1].Verify(valid).verdict == verifier.VERDICT_VALID
    assert daemon.metric('proverd_batch_size_sum{lane="apart"}') == 2
    assert daemon.metric('proverd_verifications_total{kind="proof",outcome="invalid"}') == 3
    assert daemon.metric("proverd_checks_waiting") == 0
