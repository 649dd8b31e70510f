"""The collective suite on ranks that Assay or the test starts, sound and with planted faults."""

import ctypes

from driver import BUILD, check, subject
from launching import LOOPBACK, assert_all_collectives_held, folder_of, free_port, together

ONE_CHECK = "--suite collective --op communicator_all_reduce --check sum,max --dtype f32"


def launch(out, size, flags, fault):
    """Runs ranks as a launcher without a store of its own does."""
    port = free_port()
    shared = {"WORLD_SIZE": str(size), "MASTER_ADDR": LOOPBACK, "MASTER_PORT": str(port)}

    def one_rank(rank):
        more = ("--subject", subject("unreliable_rank"))
        run = check(out, flags, *more, RANK=str(rank), FAULT=fault, **shared)
        run.folder = folder_of(out, rank)
        return run

    return together(size, one_rank)


def test_alone_it_starts_two_ranks_and_leaves_nothing_behind(tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    run = check(tmp_path / "out", "--suite collective --jobs 2", TMPDIR=str(scratch))
    assert run.status == 0, run.output
    assert_all_collectives_held(run, 2)
    assert run.statuses(check="lost_peer") == {"pass"}
    assert run.statuses(family="nccl") == {"skip"}
    assert "NCCL needs --device cuda" in run.output
    assert not list(scratch.iterdir())


def test_a_view_reduced_in_memory_order_is_caught(tmp_path):
    for run in launch(tmp_path, 2, ONE_CHECK, "memory_order"):
        assert run.status == 1
        assert run.statuses() == {"fail"}
        assert "elements wrong, in shape [5,7]" in run.output


def test_a_write_around_a_view_is_caught(tmp_path):
    faulty = ("--subject", subject("unreliable_rank"))
    run = check(tmp_path, ONE_CHECK, *faulty, FAULT="start_of_storage")
    assert run.status == 1
    assert "rank 0 of 2: tensors[4] had memory outside its elements overwritten" in run.output


def test_a_killed_rank_gives_the_others_an_error(tmp_path):
    runs = launch(tmp_path, 3, ONE_CHECK, "killed")
    assert [run.status for run in runs] == [1, 1, 1]
    # A rank that waited past the time-out would read `timeout`.
    assert [run.statuses(check="sum") for run in runs] == [{"fail"}, {"crash"}, {"fail"}]
    for rank in (0, 2):
        assert f"rank {rank} of 3: [communicator_" in runs[rank].output
        assert runs[rank].statuses(check="max") == {"skip"}


def test_a_frozen_rank_gives_the_other_an_error_at_the_time_out(tmp_path):
    faulty = ("--subject", subject("unreliable_rank"))
    flags = "--suite collective --check sum --dtype f32 --timeout 6"
    run = check(tmp_path, flags, *faulty, FAULT="frozen")
    assert run.status == 1
    assert "rank 0 of 2 failed" in run.output
    assert "Timed out waiting 3000ms" in str(run.results())


def test_a_senseless_rank_is_refused(tmp_path):
    run = check(tmp_path, "--suite collective", RANK="2", WORLD_SIZE="2")
    assert run.status == 2
    assert "expected RANK to be from 0 to 1 but received '2'" in run.output


def test_a_plug_in_device_is_refused(tmp_path):
    library = ctypes.CDLL(str(BUILD / "lib" / "libassay.so"))
    ctypes.CDLL(str(BUILD / "lib" / "libassay_sim.so"))
    create = library.assay_communicator_create
    create.restype = ctypes.c_char_p
    rendezvous = f"file://{tmp_path}/group".encode()
    plug_in = (2, 0)
    handle = ctypes.c_void_p()
    message = create(rendezvous, 0, 1, *plug_in, ctypes.c_double(1), ctypes.byref(handle))
    assert message.startswith(b"unsupported: [communicator_create] expected the CPU (Gloo) or")
