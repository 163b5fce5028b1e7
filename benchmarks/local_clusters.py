"""A real Dask and a real Ray on this machine, which talk to no other. The tests use them too."""

import os
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest import mock

import psutil

LOOPBACK = "127.0.0.1"


@contextmanager
def local_dask(threads):
    """Two worker processes, with this many threads in all."""
    from distributed import Client, LocalCluster

    quiet = {"host": LOOPBACK, "dashboard_address": f"{LOOPBACK}:0", "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(n_workers=2, threads_per_worker=threads // 2, **quiet) as cluster:  # noqa: SIM117
        with Client(cluster, set_as_default=False) as client:
            yield client


@contextmanager
def private_ray_settings():
    """Any Ray that starts within keeps to loopback and to a temporary folder."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        # Without this file Ray asks the clouds' metadata addresses where it runs, even with usage statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        settings = {
            "HOME": home,
            "RAY_TMPDIR": home,
            "RAY_ADDRESS": "local",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # despite its name, what keeps Ray on loopback on any system
        }
        try:
            with mock.patch.dict(os.environ, settings):
                yield
        finally:  # a failed start leaves processes behind, and they must not outlive that file
            _kill_processes_with_home(home)


def _kill_processes_with_home(home):
    for process in psutil.process_iter(["environ"]):
        if (process.info["environ"] or {}).get("HOME") == home and process.pid != os.getpid():
            with suppress(psutil.Error):
                process.kill()


@contextmanager
def local_ray(cpus):
    with private_ray_settings():
        import ray

        assert ray.util.get_node_ip_address() == LOOPBACK, "Ray was imported before its settings were made"
        ray.init(num_cpus=cpus, include_dashboard=False, object_store_memory=10**8)
        try:
            yield "ray"
        finally:
            ray.shutdown()
