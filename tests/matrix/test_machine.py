import pytest

import sinkrank as sr
from sinkrank.matrix import machine


@pytest.mark.parametrize(
    ("ours", "openmp", "expected"), [("", "1", 1), ("", "3,1", 3), ("5", "1", 5), ("", "many", None), ("", "0", None)]
)
def test_the_default_number_of_threads(monkeypatch, ours, openmp, expected):
    monkeypatch.delenv("SINKRANK_THREADS", raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    sr.set_threads(None)
    usual = sr.get_threads()
    monkeypatch.setenv("SINKRANK_THREADS", ours)
    monkeypatch.setenv("OMP_NUM_THREADS", openmp)
    sr.set_threads(None)
    assert sr.get_threads() == (expected or usual)
    sr.set_threads(2)
    assert sr.get_threads() == 2


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/", {"cpu.max": "150000 100000\n"}, 2),
        ("0::/", {"cpu.max": "max 100000\n"}, machine.MAX_THREADS),
        ("0::/pod/box", {"pod/cpu.max": "300000 100000", "pod/box/cpu.max": "max 100000"}, 3),
        ("3:cpuset:/\n2:cpu,cpuacct:/docker/1", {"cpu,cpuacct/cpu.cfs_quota_us": "5000\n"}, 1),
        ("2:cpu,cpuacct:/", {"cpu,cpuacct/cpu.cfs_quota_us": "-1\n"}, machine.MAX_THREADS),
    ],
)
def test_a_containers_quota(tmp_path, groups, files, expected):
    assert machine.cpu_quota(tmp_path) == machine.MAX_THREADS
    files = {"../../../proc/self/cgroup": groups, "cpu,cpuacct/cpu.cfs_period_us": "100000\n", **files}
    for name, text in files.items():
        path = (tmp_path / "sys/fs/cgroup" / name).resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    assert machine.cpu_quota(tmp_path) == expected
