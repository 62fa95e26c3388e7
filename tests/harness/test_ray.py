import os
import signal
import tempfile
import threading
from collections import Counter

import pytest

from abio_harness.scheduler.pools import Lane, drain, local_pool
from abio_harness.scheduler.ray_pool import offline_environment
from support.runs import outside, run_spec, start, untimed, wait_until, whole_lines, write_spec


def test_items_are_drawn_only_as_room_comes_free():
    items = iter(range(1000))
    with local_pool(1, chunk=4) as pool:
        assert next(drain([Lane(pool, str, items)])) == "0"
    assert next(items) == 4


@pytest.fixture
def cluster(tmp_path_factory, monkeypatch):
    """A head that computes nothing and two worker nodes, all on loopback."""
    for name, value in offline_environment(tmp_path_factory.mktemp("home")).items():
        monkeypatch.setenv(name, value)
    from ray.cluster_utils import Cluster

    node = {"node_ip_address": "127.0.0.1", "object_store_memory": 100_000_000}
    with tempfile.TemporaryDirectory() as folder:  # short, as it holds sockets
        monkeypatch.setenv("RAY_TMPDIR", folder)
        head = node | {"num_cpus": 0, "include_dashboard": False}
        cluster = Cluster(initialize_head=True, head_node_args=head)
        try:
            yield cluster, [cluster.add_node(num_cpus=1, **node) for _ in range(2)]
        finally:
            cluster.shutdown()


@pytest.mark.slow
def test_a_cluster_gives_the_local_records_though_a_worker_and_a_node_are_killed(tmp_path, cluster):
    cluster, nodes = cluster
    log, run = tmp_path / "log", tmp_path / "ray"
    spec = {"agents": ["random", outside("Guesser", log=str(log), pause=0.1)], "trials": 160}
    killed_at = []

    def pids():
        return [int(line.split()[1]) for line in log.read_text().splitlines()]

    def kill_some():
        wait_until(lambda: log.exists() and len(Counter(pids())) == 2)
        os.kill(pids()[-1], signal.SIGKILL)
        killed_at.append(len(whole_lines(run)))
        wait_until(lambda: len(whole_lines(run)) > killed_at[0] + 30)
        cluster.remove_node(nodes[0], allow_graceful=False)
        killed_at.append(len(whole_lines(run)))

    killer = threading.Thread(target=kill_some)
    killer.start()
    process = start("run", write_spec(tmp_path, **spec), "--out", run, "--ray", cluster.address)
    assert process.wait() == 0
    killer.join()
    assert len(killed_at) == 2 and killed_at[1] < 320
    assert untimed(run) == untimed(run_spec(tmp_path, "local", **spec))


@pytest.mark.slow
def test_ray_local_starts_its_own_cluster(tmp_path):
    spec = write_spec(tmp_path, trials=40)
    assert start("run", spec, "--out", tmp_path / "ray", "--ray", "local").wait() == 0
    assert untimed(tmp_path / "ray") == untimed(run_spec(tmp_path, trials=40))
