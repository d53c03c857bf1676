""".npy and .npz files as NumPy's users save them."""

import io
import random
import resource
import signal
import zipfile

import numpy as np
import pytest

from running import command, identity
from support.programs import DTYPES

X = np.arange(24, dtype=np.float32).reshape(2, 3, 4)


def saved(save, *arrays, **named):
    file = io.BytesIO()
    save(file, *arrays, **named)
    return file.getvalue()


@pytest.fixture
def copy(tmp_path):
    """Sends a file's contents through a model that gives back its input."""

    def run(flag, contents, type_text="f32[?,?,?]", output="out.npz", **options):
        (tmp_path / "model.oir").write_text(identity(type_text))
        (tmp_path / "in put").write_bytes(contents)
        return command("run", "model.oir", flag, "in put", "-o", output, cwd=tmp_path, **options)

    return run


FILES = {
    "plain": ("--input", saved(np.save, X)),
    "fortran": ("--input", saved(np.save, np.asfortranarray(X))),
    "big-endian": ("--input", saved(np.save, X.astype(">f4"))),
    "version 2": ("--input", saved(np.lib.format.write_array, X, (2, 0))),
    "version 3": ("--input", saved(np.lib.format.write_array, X, (3, 0))),
    "archive": ("--inputs", saved(np.savez, x=X)),
    "compressed": ("--inputs", saved(np.savez_compressed, x=np.asfortranarray(X.astype(">f4")))),
    "unnamed": ("--inputs", saved(np.savez, X)),
}


@pytest.mark.parametrize("name", FILES)
def test_every_way_of_saving_reads_the_same(copy, tmp_path, name):
    copy(*FILES[name])
    np.testing.assert_array_equal(np.load(tmp_path / "out.npz")["y"], X, strict=True)


@pytest.mark.parametrize("name", DTYPES)
def test_every_dtype_is_read_and_written(copy, tmp_path, name):
    x = (X * (1 + 2j) if name[0] == "c" else X).astype(DTYPES[name])
    copy("--input", saved(np.save, x.astype(x.dtype.newbyteorder())), f"{name}[?,?,?]", "out.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), x, strict=True)


@pytest.mark.parametrize("shape", [(), (1,), (0, 3)])
def test_scalars_and_empty_arrays(copy, tmp_path, shape):
    x = np.full(shape, 7, np.float32)
    copy("--inputs", saved(np.savez_compressed, x=x), f"f32{list(shape)}")
    np.testing.assert_array_equal(np.load(tmp_path / "out.npz")["y"], x, strict=True)


def test_any_byte_but_zero_is_true(copy, tmp_path):
    copy("--input", saved(np.save, np.uint8([0, 1, 2, 255]).view(bool)), "bool[?]", "OUT.NPY")
    assert np.load(tmp_path / "OUT.NPY").view(np.uint8).tolist() == [0, 1, 1, 1]


def test_an_endless_file_is_refused_by_its_start(tmp_path):
    (tmp_path / "model.oir").write_text(identity("f32[?]"))
    result = command("run", tmp_path / "model.oir", "--input", "/dev/zero", status=1, timeout=10)
    assert "not a .npy" in result.stderr


def test_the_command_reads_its_own_archives(copy, tmp_path):
    copy(*FILES["plain"])
    assert zipfile.ZipFile(tmp_path / "out.npz").testzip() is None
    (tmp_path / "next.oir").write_text(
        identity("f32[?,?,?]").replace('"y"', '"z"').replace('"x"', '"y"')
    )
    command("run", "next.oir", "--inputs", "out.npz", "-o", "next.npy", cwd=tmp_path)
    assert np.array_equal(np.load(tmp_path / "next.npy"), X)


NPY, NPZ = FILES["plain"][1], FILES["archive"][1]


def patched(contents, signature, offset, value):
    """With other bytes at this offset from the signature."""
    at = contents.index(signature) + offset
    return contents[:at] + value + contents[at + len(value) :]


def listed_often(contents, times):
    """An archive whose directory lists its only member again and again."""
    start, end = contents.index(b"PK\1\2"), contents.index(b"PK\5\6")
    summary = patched(contents[end:], b"PK\5\6", 10, times.to_bytes(2, "little"))
    return contents[:start] + contents[start:end] * times + summary


def claiming_9_gib():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(member := zipfile.ZipInfo("x.npy"), bytes(9 << 20))
        member.compress_type, member.file_size = zipfile.ZIP_DEFLATED, 9 << 30
    return file.getvalue()


BAD_FILES = {
    "long header": ("--input", b"\x93NUMPY\1\0\xff\xff" + bytes(0xFFFF), "limit of 10000"),
    "overlap": ("--inputs", listed_often(saved(np.savez, x=np.zeros(999)), 999), "overlap"),
    "false size": ("--inputs", patched(NPZ, b"PK\1\2", 24, b"\0\0\0\x7f"), "cannot unpack"),
    "bomb": ("--inputs", claiming_9_gib(), "limit of 8 GiB"),
    "empty": ("--input", b"", "empty"),
    "text": ("--input", b"1,2,3\n", "not a .npy"),
    "short header": ("--input", NPY[:40], "truncated"),
    "short data": ("--input", NPY[:-1], "truncated"),
    "two arrays": ("--input", NPY * 2, "needs 96 bytes"),
    "huge shape": (
        "--input",
        NPY.replace(b"(2, 3, 4), }" + b" " * 18, b"(2, 3, 4" + b"0" * 18 + b"), }"),
        "too large",
    ),
    "negative shape": ("--input", NPY.replace(b"(2, 3", b"(2,-3"), "corrupt"),
    "objects": ("--input", saved(np.save, np.array([{}])), "|O"),
    "strings": ("--input", saved(np.save, np.array(["abcd"])), "<U4"),
    "records": ("--input", saved(np.save, np.zeros(2, "f4,f4")), "records"),
    "archive for array": ("--input", NPZ, "--inputs"),
    "array for archive": ("--inputs", NPY, "--input"),
    "short archive": ("--inputs", NPZ[:-30], "truncated"),
    "changed archive": ("--inputs", NPZ.replace(X.tobytes(), (X + 1).tobytes()), "checksum"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_is_named_with_the_cause(copy, tmp_path, name):
    flag, contents, cause = BAD_FILES[name]
    message = copy(flag, contents, status=1).stderr
    assert "in put" in message and cause in message
    assert not (tmp_path / "out.npz").exists()


def test_a_changed_byte_in_an_archive_is_harmless_or_refused(copy, tmp_path):
    contents = FILES["compressed"][1]
    for position in random.Random(0).sample(range(len(contents)), 100):
        changed = bytearray(contents)
        changed[position] ^= 0xFF
        if copy("--inputs", changed, status=(0, 1)).returncode == 0:
            assert np.array_equal(np.load(tmp_path / "out.npz")["y"], X)


def test_a_failed_write_leaves_the_old_file(copy, tmp_path):
    def fill_the_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    (tmp_path / "out.npz").write_text("old")
    assert "out.npz" in copy(*FILES["plain"], status=1, preexec_fn=fill_the_disk).stderr
    assert (tmp_path / "out.npz").read_text() == "old"
    assert {path.name for path in tmp_path.iterdir()} == {"model.oir", "in put", "out.npz"}
