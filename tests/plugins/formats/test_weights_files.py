"""Finding and reading weights, and what is said when they are the wrong ones."""

import gzip
import io
import os
import pickle
import tarfile

import numpy as np
import pytest
from loading import assert_computes_affine, load, load_error
from paddle_files import DTYPE_CODES, Legacy, Pir, affine, field, noise, record, varint

both_formats = pytest.mark.parametrize("kind", [Legacy, Pir])
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 12\n"


def only_weights(**arrays):
    model = Legacy()
    for name, array in arrays.items():
        model.weight(name, array)
    return model


def tar_of(contents):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        entry = tarfile.TarInfo("model.pdiparams")
        entry.size = len(contents)
        archive.addfile(entry, io.BytesIO(contents))
    return buffer.getvalue()


@pytest.mark.parametrize("dtype", DTYPE_CODES)
@pytest.mark.parametrize("shape", [(), (0, 3), (2, 1, 3)])
def test_values_are_exact(dtype, shape):
    array = np.asarray(abs(noise(*shape)) * 100).astype(dtype)
    got = load(only_weights(w=array)).parameter("w")
    assert (got.dtype, got.shape, got.tobytes()) == (array.dtype, shape, array.tobytes())


def test_any_byte_but_zero_is_true():
    program = load(only_weights(w=np.uint8([0, 1, 2, 255]).view(bool)))
    assert program.parameter("w").view(np.uint8).tolist() == [0, 1, 1, 1]


def test_records_are_in_the_order_of_their_names_bytes():
    names = ["linear_2.w", "linear_10.w", "linear_1.w", "Z", "é", "_"]
    program = load(only_weights(**{name: np.float32([i]) for i, name in enumerate(names)}))
    assert [program.parameter(name)[0] for name in names] == list(range(len(names)))


def test_packed_dimensions_are_read():
    array = noise(2, 300)
    description = field(1, DTYPE_CODES["float32"]) + field(2, varint(2) + varint(300))
    program = load(only_weights(w=array).graph_bytes(), record(array, description=description))
    assert np.array_equal(program.parameter("w"), array)


@pytest.mark.parametrize("suffix", [".json", ".pdmodel"])
def test_lod_survives_a_save(tmp_path, suffix):
    array = noise(3, 2)
    stored = record(array, lod=[[0, 2], [0, 1, 3]])
    program = load(only_weights(w=array).graph_bytes(), stored)
    assert np.array_equal(program.parameter("w"), array)
    program.save(tmp_path / f"model{suffix}")
    assert (tmp_path / "model.pdiparams").read_bytes() == stored


def test_a_scale_that_is_declared_as_one_element_may_have_more():
    graph = only_weights(scale=np.float32([0])).graph_bytes()
    assert load(graph, record(noise(5))).parameter("scale").shape == (5,)


@both_formats
@pytest.mark.parametrize("folder", ["with space", "模型", os.fsdecode(b"\xff"), "a.b", "-x"])
def test_any_path_loads(tmp_path, kind, folder):
    model = affine(kind)
    graph = model.save(tmp_path / folder)
    for source in (graph, graph.parent, graph.with_suffix("")):
        assert_computes_affine(model, source)


@pytest.mark.parametrize(
    ("graph", "weights"),
    [("__model__", "__params__"), ("__model__", "__variables__"), ("model", "params")],
)
def test_the_names_of_paddle_1_are_found(tmp_path, graph, weights):
    model = affine(Legacy)
    (tmp_path / graph).write_bytes(model.graph_bytes())
    (tmp_path / weights).write_bytes(model.weights_bytes())
    assert_computes_affine(model, tmp_path / graph)
    assert_computes_affine(model, tmp_path)


@both_formats
def test_weights_may_be_given_apart(tmp_path, kind):
    graph, other = affine(kind).save(tmp_path), affine(kind, seed=5)
    (tmp_path / "other").write_bytes(other.weights_bytes())
    assert_computes_affine(other, graph, tmp_path / "other")


@both_formats
def test_one_file_for_each_variable(tmp_path, kind):
    model = affine(kind)
    graph = model.save(tmp_path)
    (tmp_path / "model.pdiparams").unlink()
    for name, array in model.weights.items():
        (tmp_path / name).write_bytes(record(array))
    assert_computes_affine(model, graph)
    (tmp_path / "b").unlink()
    assert f"{tmp_path / 'b'}: No such file" in load_error(graph)


@pytest.mark.parametrize("name", ["../outside", "sub/../../outside", "{root}/outside", "a\0b"])
def test_a_variable_cannot_name_a_file_outside_the_folder(tmp_path, name):
    array, folder = noise(2), tmp_path / "model"
    (folder / "sub").mkdir(parents=True)
    for path in (tmp_path / "outside", folder / "a"):
        path.write_bytes(record(array))
    model = only_weights(a=array, **{name.format(root=tmp_path): array})
    (folder / "__model__").write_bytes(model.graph_bytes())
    assert "outside the model's folder" in load_error(folder)


@both_formats
@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda good: b"", "empty"),
        (lambda good: good[:-1], "truncated"),
        (lambda good: good[:10], "truncated"),
        (lambda good: record(noise(3)), "holds 1 tensors but the graph has 2"),
        (lambda good: good + record(noise(3)), "another model's weights"),
        (lambda good: affine(Pir, columns=5).weights_bytes(), "another model's weights"),
        (lambda good: record(noise(3)) + record(noise(3, 4)), "another model's weights"),
        (lambda good: b"\7" + good[1:], "corrupt"),
        (lambda good: record(noise(*[1] * 13)), "limit of 12"),
        (lambda good: LFS_POINTER, "Git LFS"),
        (tar_of, "archive"),
        (gzip.compress, "archive"),
        (pickle.dumps, "pickle"),
        (lambda good: affine(Pir).graph_bytes(), "swapped"),
        (lambda good: affine(Legacy).graph_bytes(), "swapped"),
    ],
)
def test_bad_weights_are_named_with_their_cause(tmp_path, kind, damage, cause):
    graph, weights = affine(kind).save(tmp_path), tmp_path / "model.pdiparams"
    weights.write_bytes(damage(weights.read_bytes()))
    message = load_error(graph).replace(str(tmp_path), "")
    assert "model.pdiparams" in message and cause in message


def test_a_huge_shape_in_a_small_file_allocates_nothing():
    graph = only_weights(w=np.float32([0])).graph_bytes()
    for dims, cause in ([2**40], "truncated"), ([2**62], "too large"), ([2**40] * 2, "too large"):
        description = field(1, DTYPE_CODES["float32"]) + field(2, dims)
        assert cause in load_error(graph, record(noise(1), description=description))


@both_formats
def test_missing_weights_are_named(tmp_path, kind):
    graph, weights = affine(kind).save(tmp_path), tmp_path / "model.pdiparams"
    weights.unlink()
    assert str(weights) in load_error(graph)
    assert "none were given" in load_error(graph.read_bytes())
    os.mkfifo(weights)
    assert "not a regular file" in load_error(graph)


@both_formats
def test_swapped_files_are_recognised(tmp_path, kind):
    graph, weights = affine(kind).save(tmp_path), tmp_path / "model.pdiparams"
    assert f"{weights}: it holds weights, not a graph" in load_error(weights, graph)


@both_formats
@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda good: b"", "empty"),
        (lambda good: good[:-3], "truncated"),
        (lambda good: good[:2], "truncated"),
        (lambda good: LFS_POINTER, "Git LFS"),
        (tar_of, "archive"),
    ],
)
def test_a_bad_graph_is_named_with_its_cause(tmp_path, kind, damage, cause):
    graph = affine(kind).save(tmp_path)
    graph.write_bytes(damage(graph.read_bytes()))
    message = load_error(tmp_path).replace(str(tmp_path), "")
    assert graph.name in message and cause in message
