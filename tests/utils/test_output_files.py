"""Where an output goes: through links, pipes and devices, with its mode, and with no litter."""

import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from reliab_cli.utils.errors import InputError
from reliab_cli.utils.output_files import check_model_path, check_writable, open_output, output_path
from reliab_cli.utils.writing import write_bytes

pytestmark = pytest.mark.skipif(os.name != "posix", reason="links, pipes, modes and locks")


def by_stream(path, content=b"new"):
    with open_output(path) as file:
        file.write(content)


def by_path(path, content=b"new"):
    with output_path(path) as partial:
        partial.write_bytes(content)


@pytest.fixture(params=[by_stream, by_path])
def put(request):
    return request.param


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_a_link_is_written_through_even_if_its_target_is_missing(tmp_path, put):
    (link := tmp_path / "latest").symlink_to("runs/1")
    for content in (b"first", b"second"):
        put(link, content)
        assert link.is_symlink() and (tmp_path / "runs/1").read_bytes() == content


def test_a_link_under_a_name_of_our_own_choice_is_not_followed(tmp_path):
    (theirs := tmp_path / "theirs").write_text("kept")
    (link := tmp_path / "report.json").symlink_to(theirs)
    write_bytes(b"new", link)
    assert (theirs.read_text(), link.read_text()) == ("kept", "new")


def test_a_loop_of_links_is_refused(tmp_path):
    (link := tmp_path / "loop").symlink_to("loop")
    with pytest.raises(InputError, match="loop"):
        check_writable(link)


def test_a_pipe_gets_the_bytes_and_stays_a_pipe(tmp_path, put):
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor(1) as pool:
        received = pool.submit(pipe.read_bytes)
        put(pipe)
    assert received.result() == b"new" and pipe.is_fifo()


def test_a_device_gets_the_bytes(tmp_path, put):
    reader, terminal = os.openpty()
    (link := tmp_path / "terminal").symlink_to(os.ttyname(terminal))
    put(link)
    assert os.read(reader, 10) == b"new" and link.is_char_device()
    os.close(reader), os.close(terminal)


def test_a_descriptor_that_appends_keeps_what_its_file_held(tmp_path, put):
    (log := tmp_path / "log").write_text("old ")
    with log.open("ab") as file:
        put(tmp_path / f"/dev/fd/{file.fileno()}")
    assert log.read_text() == "old new"


@pytest.mark.parametrize("kept", [0o600, 0o640, 0o666, 0o444])
def test_the_mode_is_kept_and_the_partial_file_is_private(tmp_path, kept):
    (path := tmp_path / "out").write_text("old")
    path.chmod(kept)
    os.utime(path, (0, 0))
    with output_path(path) as partial:
        partial.write_text("new")
        assert mode(partial) == 0o600
    assert (mode(path), path.read_text()) == (kept, "new") and path.stat().st_mtime > 0


def test_a_new_file_gets_the_mode_of_any_new_file(tmp_path, put):
    put(tmp_path / "ours")
    (tmp_path / "plain").touch()
    assert mode(tmp_path / "ours") == mode(tmp_path / "plain")


def test_a_failure_behind_a_link_leaves_the_whole_old_file(tmp_path):
    (tmp_path / "file").write_text("old")
    (link := tmp_path / "link").symlink_to("file")
    with pytest.raises(KeyboardInterrupt), open_output(link) as file:
        file.write(b"ha")
        raise KeyboardInterrupt
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"file": "old", "link": "old"}


WRITER = """
import pathlib, sys
from reliab_cli.utils.writing import atomic_path
with atomic_path(pathlib.Path(sys.argv[1])) as partial:
    print(partial.name, flush=True)
    input()
"""


def test_a_partial_file_is_removed_only_once_its_writer_is_dead(tmp_path):
    command = [sys.executable, "-c", WRITER, tmp_path / "slow"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as writer:
        partial = tmp_path / writer.stdout.readline().strip()
        by_path(tmp_path / "out")
        assert partial.is_file()
        writer.kill()
    by_path(tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_partial_files_whose_writer_may_live_elsewhere_get_a_day_and_foreign_ones_stay(tmp_path, monkeypatch):
    ours = [".0123456789ab.partial", ".reliab-00000000-0123456789ab.partial"]
    foreign = ["film.mkv.partial", ".notes.partial"]
    for name in ours + foreign:
        (tmp_path / name).touch()

    def left():
        by_path(tmp_path / "out")
        return {path.name for path in tmp_path.glob("*.partial")}

    assert left() == {*ours, *foreign}
    for name in ours + foreign:
        os.utime(tmp_path / name, (0, 0))
    with monkeypatch.context() as patch:
        patch.setattr(os, "geteuid", lambda: os.getuid() + 1)
        assert left() == {*ours, *foreign}
    assert left() == {*foreign}


@pytest.mark.parametrize("name", ["data.csv", "data.XLSX", "data.arff.gz", "data.py"])
def test_a_model_never_gets_the_suffix_of_another_format(tmp_path, name):
    with pytest.raises(InputError, match=r"Name it data\.reliab"):
        check_model_path(tmp_path / name, force=True)
