"""Where `save` writes and `load` reads: paths, links, pipes, file objects, mappings, devices."""

import errno
import gzip
import io
import mmap
import os
import signal
import stat
import subprocess
import sys
import threading
import zipfile
import zlib

import pytest

import tinytensor
from tinytensor import load, save, serialization
from tinytensor._cext.checksum import crc32


@pytest.fixture
def path(tmp_path):
    save(tinytensor.arange(3), tmp_path / "last.pt")
    return tmp_path / "last.pt"


def test_the_checksum_is_zlibs():
    data = os.urandom(5000)
    for start, stop in [(0, 0), (0, 1023), (0, 1024), (3, 1090), (1, 5000)]:
        for before in (0, 1, 0xFFFFFFFF, 0x12345678):
            assert crc32(data[start:stop], before) == zlib.crc32(data[start:stop], before)


@pytest.mark.parametrize("ending", ["signal.SIG_DFL", "signal.SIG_IGN"], ids=["killed", "full"])
def test_a_save_that_is_cut_short_leaves_the_old_file(path, ending):
    program = (
        "import resource, signal, sys, tinytensor as t; save = t.save\n"
        f"signal.signal(signal.SIGXFSZ, {ending})\n"
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (9999, 9999)); save(t.ones(99999), sys.argv[1])"
    )
    done = subprocess.run([sys.executable, "-c", program, path], capture_output=True)
    assert done.returncode == (1 if "IGN" in ending else -signal.SIGXFSZ)
    assert load(path).tolist() == [0, 1, 2]
    assert "IGN" not in ending or os.listdir(path.parent) == ["last.pt"]


@pytest.mark.parametrize("lacking", ["O_TMPFILE", "link", "replace"])
@pytest.mark.filterwarnings("ignore:save.*overwritten in place")
def test_saving_works_where_the_system_offers_less(path, monkeypatch, lacking):
    def refuse(*args, **kwargs):
        raise OSError(errno.EXDEV, "refused")

    path.chmod(0o640)
    if lacking == "O_TMPFILE":
        monkeypatch.delattr(os, lacking, raising=False)
    else:
        monkeypatch.setattr(os, lacking, refuse)
    save(5, path)
    assert (load(path), stat.S_IMODE(path.stat().st_mode)) == (5, 0o640)
    assert os.listdir(path.parent) == ["last.pt"]


def test_links_and_permissions_survive(path):
    path.chmod(0o640)
    link = path.with_name("link.pt")
    link.symlink_to(path.name)
    save(5, link)
    assert (link.is_symlink(), load(path), stat.S_IMODE(path.stat().st_mode)) == (True, 5, 0o640)


def test_a_new_file_follows_the_umask_and_may_have_a_long_name(tmp_path):
    (tmp_path / "plain").touch()
    save(1, os.fsencode(tmp_path / ("n" * 255)))
    assert (tmp_path / ("n" * 255)).stat().st_mode == (tmp_path / "plain").stat().st_mode


def test_a_pipe_carries_a_checkpoint_and_stays_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    writer = threading.Thread(target=save, args=(tinytensor.ones(50000), pipe))
    writer.start()
    assert load(pipe).sum() == 50000
    writer.join()
    assert pipe.is_fifo()


def test_bad_places_are_refused(tmp_path):
    with pytest.raises(RuntimeError, match="does not exist"):
        save(1, tmp_path / "no" / "a.pt")
    with pytest.raises(IsADirectoryError):
        save(1, tmp_path)
    with pytest.raises(FileNotFoundError):
        load(tmp_path / "a.pt")
    with pytest.raises(AttributeError, match="path or a file"):
        save("a.pt", {})
    with pytest.raises(TypeError, match="'rb'"):
        load(io.StringIO("a"))


def test_file_objects_of_other_kinds_work(tmp_path):
    class Slow(io.BytesIO):
        def write(self, data):
            return super().write(data[:7])

    save(tinytensor.arange(9), slow := Slow())
    with gzip.open(tmp_path / "a.gz", "wb") as file:
        save(tinytensor.arange(9), file)
    with gzip.open(tmp_path / "a.gz") as file:
        assert load(file).tolist() == load(io.BytesIO(slow.getvalue())).tolist() == list(range(9))


def test_checkpoints_may_follow_other_bytes():
    file = io.BytesIO()
    for value, zipped in [(1, False), (2, False), (3, True)]:
        save(tinytensor.tensor(value), file, _use_new_zipfile_serialization=zipped)
    file.seek(0)
    assert [load(file).item() for _ in range(3)] == [1, 2, 3]


def test_saved_and_loaded_tensors_can_still_grow(path):
    save(original := tinytensor.ones(2), io.BytesIO())
    assert original.resize_(99).numel() == load(path).resize_(99).numel() == 99


def test_a_mapped_tensor_is_private_and_outlives_its_file(path):
    mapped = load(path, mmap=True)
    mapped[0] = 9
    assert load(path).tolist() == [0, 1, 2]
    save(mapped + 1, path)
    assert mapped.tolist() == [9, 1, 2]


def test_a_shared_mapping_writes_to_the_file(path):
    with serialization.set_default_mmap_options(mmap.MAP_SHARED):
        load(path, mmap=True)[0] = 9
    assert serialization.get_default_mmap_options() == mmap.MAP_PRIVATE
    assert load(path, mmap=True).tolist() == [9, 1, 2]


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_rezipped_file_from_a_big_endian_machine_loads(path, method):
    old, other = zipfile.ZipFile(path), path.with_name("other.pt")
    changes = {"byteorder": b"big", "0": b"".join(n.to_bytes(8, "big") for n in range(3))}
    with zipfile.ZipFile(other, "w", method) as new:
        for name in old.namelist():
            new.writestr("x" + name, changes.get(name.split("/")[-1]) or old.read(name))
    assert load(other).tolist() == load(other, mmap=True).tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("map_location", "device"),
    [
        (None, "reference"),
        ("cpu", "cpu"),
        (tinytensor.device("meta"), "meta"),
        ({"reference": "cpu"}, "cpu"),
        ({"cuda:0": "cpu"}, "reference"),
        (lambda storage, location: storage, "cpu"),
        (lambda storage, location: None, "reference"),
    ],
)
def test_map_location_chooses_the_device(path, map_location, device):
    base = tinytensor.ones(4, device="reference")
    save([base, base[1:]], path)
    whole, tail = load(path, map_location)
    assert (whole.device.type, tail.shape) == (device, (3,))
    assert whole.untyped_storage() is tail.untyped_storage()
    assert device == "meta" or tail.tolist() == [1, 1, 1]


def test_an_absent_device_is_named_with_the_remedy(path):
    with pytest.raises(RuntimeError, match=r"'mps'.*map_location='cpu'"):
        load(path, {"cpu": "mps"})


def test_an_error_in_map_location_is_not_blamed_on_the_file(path):
    with pytest.raises(KeyError):
        load(path, lambda storage, location: {}[location])
