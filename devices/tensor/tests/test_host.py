import pytest
from proverd_tensor.host import cgroup_limits


@pytest.mark.parametrize(
    ("groups", "files", "limits"),
    [
        ("0::/slice/unit\n", {"slice/unit/memory.max": "max\n", "slice/memory.max": "4096\n"}, [4096]),
        ("0::/\n", {"memory.max": "512\n", "other/memory.max": "1\n"}, [512]),
        ("5:cpu:/a\n4:memory:/a:b\n", {"memory/a:b/memory.limit_in_bytes": "7\n", "a/memory.max": "1\n"}, [7]),
        ("", {"memory.max": "512\n"}, []),
    ],
)
def test_limits_come_from_the_processes_own_cgroups(tmp_path, groups, files, limits):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()} | {"proc/self/cgroup": groups}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(cgroup_limits(tmp_path)) == limits
