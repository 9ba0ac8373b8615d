"""Runs examples/mpi under Open MPI."""

import os
import subprocess
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pytest


@pytest.mark.parametrize("devices", [("cpu", "cpu"), ("opencl:0", "opencl:1")], ids="+".join)
def test_two_ranks_share_a_product_and_a_cache(
    devices: tuple[str, str], need: Callable[[str], str]
) -> None:
    rows, depth, columns = np.arange(301)[:, None], np.arange(96), np.arange(200)
    total = (((rows + 2 * depth) % 7) @ ((3 * depth[:, None] + columns) % 5)).sum()
    environment = os.environ | {
        "HEDDLE_DEVICE": devices[0],
        "HEDDLE_CACHE_DIR": "cache",
        "POCL_DEVICES": "basic basic",  # in place of two GPUs
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        # One machine, with no network and no remote shell.
        "OMPI_MCA_btl": "self,vader",
        "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
        "OMPI_MCA_plm_rsh_agent": "false",
    }
    command = [need("mpirun"), "--oversubscribe", "-n", "2", need("example_mpi")]
    for _ in ("with an empty cache", "with a warm one"):
        job = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
        assert job.returncode == 0, job.stderr
        assert sorted(job.stdout.splitlines()) == [
            f"rank 0 on {devices[0]}, rows 0 to 150: the sum is {total}",
            f"rank 1 on {devices[1]}, rows 150 to 301: the sum is {total}",
        ]
        assert any(path.is_file() for path in Path("cache").rglob("*"))
