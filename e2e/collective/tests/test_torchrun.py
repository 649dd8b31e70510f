"""The collective suite with each process as one Gloo rank, on loopback."""

import importlib.util
import subprocess
import sys

import pytest
from driver import ASSAY, Run
from launching import LOOPBACK, assert_all_collectives_held, folder_of, free_port, together

pytestmark = pytest.mark.skipif(
    importlib.util.find_spec("torch") is None, reason="no torchrun: this Python has no torch"
)


@pytest.mark.parametrize("agents", [1, 2])
def test_every_rank_holds_and_keeps_its_own_results(tmp_path, agents):
    """Each agent starts two ranks, as it would on a host of its own."""
    port = free_port()

    def agent(node):
        command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
        command += [f"--nnodes={agents}", f"--node-rank={node}", f"--local-addr={LOOPBACK}"]
        command += [f"--master-addr={LOOPBACK}", f"--master-port={port}", "--no-python"]
        command += [ASSAY, "check", "--suite", "collective", "--out", tmp_path]
        return subprocess.run(command, capture_output=True, text=True, timeout=600, check=False)

    for done in together(agents, agent):
        assert done.returncode == 0, done.stdout + done.stderr
    size = 2 * agents
    for rank in range(size):
        run = Run(0, "", folder_of(tmp_path, rank))
        assert_all_collectives_held(run, size)
        assert run.document["environment"]["rank"] == rank
    assert not list(tmp_path.rglob("earlier*"))
