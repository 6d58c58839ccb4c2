"""Real worker processes, on loopback."""

import logging
import socket

import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster

from thermal_ablation.errors import InputError
from thermal_ablation.workflows.npv import cluster, cross_validation
from thermal_ablation.workflows.npv.cluster import ClusterSettings
from thermal_ablation.workflows.npv.train import train


def test_a_killed_worker_loses_no_finished_fold(cases, tiny, here, tmp_path, monkeypatch):
    expected = train(cases[:3], tiny, cluster=here).model
    saved, write = [], cross_validation.write_checkpoint
    monkeypatch.setattr(cross_validation, "write_checkpoint", lambda *both: saved.append(1) or write(*both))
    monkeypatch.setattr(cluster._DaskWorkers, "turn_s", 0)
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        LocalCluster(n_workers=1, threads_per_worker=1, silence_logs=logging.CRITICAL, **options) as own,
        Client(own, set_as_default=False) as client,
    ):
        first_worker = psutil.Process(own.workers[0].pid)

        def kill_once(states):
            if len(saved) == 6 and first_worker.is_running():
                first_worker.kill()

        settings = ClusterSettings(scheduler=client.scheduler.address)
        model = train(cases[:3], tiny, cluster=settings, checkpoints=tmp_path, watcher=kill_once).model
        assert own.workers[0].pid != first_worker.pid
    assert len(saved) == 3 * 4
    for member, wanted in zip(model.members, expected.members, strict=True):
        assert np.allclose(member.weights["head.weight"], wanted.weights["head.weight"], atol=0.01)


def test_a_scheduler_that_does_not_answer_is_bad_input(cases, tiny, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_S", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="Cannot reach the Dask scheduler"):
            train(cases[:3], tiny, cluster=ClusterSettings(scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}"))
