"""Two dialects in C++, built apart against an install, in one program."""

import json
import shutil

import pytest

# x (u v), where u is 8 by RANK and v is RANK by 8, in two ways.
CHOICE = """
%x = builtin.input {name = "x"} : f32[?,8]
%u = builtin.constant [0.5] : f32[8,RANK]
%v = builtin.constant [2] : f32[RANK,8]
%dense = builtin.constant [RANK] : f32[8,8]
%m = lowrank.product(%u, %v)
%t = lowrank.transpose(%m)
%tt = lowrank.transpose(%t)
%y = cost.cheapest {overhead = #cost.overhead<1>} region {
  %a = tensor.matmul(%x, %dense) @ "dense"
  builtin.yield(%a)
} region {
  %b = lowrank.matmul(%x, %tt) @ "factored"
  builtin.yield(%b)
}
builtin.output(%y) {name = "y"}
"""

FACTORS = """
%x = builtin.input {name = "x"} : f32[?,8]
%u = builtin.constant [0.5] : f32[8,2]
%v = builtin.constant [2] : f32[2,8]
%w = tensor.matmul(%u, %v)
%y = tensor.matmul(%x, %w) @ "layer"
builtin.output(%y) {name = "y"}
"""


@pytest.fixture(scope="module")
def plugins(installed, tmp_path_factory):
    """Each project is alone in a folder. All that they share is the interface's header."""
    examples, folders = installed.prefix / "share/oarlock/examples", {}
    headers = tmp_path_factory.mktemp("headers")
    shutil.copy(examples / "cost/cost_interface.h", headers)
    for name in "cost", "lowrank":
        folder = tmp_path_factory.mktemp(name)
        shutil.copytree(examples / name, folder / "source")
        folders[name] = installed.build(
            folder / "source", folder / "build", f"-DCOST_INCLUDE_DIR={headers}"
        )
    return folders


@pytest.fixture
def oarlock(installed, plugins, tmp_path):
    def run(verb, model, *arguments, dialects=("cost", "lowrank"), **options):
        if isinstance(model, str):
            (tmp_path / "m.oir").write_text(model)
            model = tmp_path / "m.oir"
        env = {"OARLOCK_PLUGIN_PATH": ":".join(str(plugins[name]) for name in dialects)}
        return installed.oarlock(verb, model, *arguments, env=env, **options)

    return run


@pytest.fixture
def python(installed, plugins):
    env = {"OARLOCK_PLUGIN_PATH": ":".join(map(str, plugins.values()))}
    return lambda code, *arguments: installed.python("-c", code, *arguments, env=env).stdout


RUN = """
import json, sys, numpy, oarlock
session = oarlock.Session(sys.argv[1].encode(), "reference", passes=sys.argv[2:])
y = session.run([numpy.ones((1, 8), "f4")])["y"]
print(json.dumps([[step.location for step in session.placement], y.tolist()]))
"""


@pytest.mark.parametrize(("rank", "steps"), [(2, ["factored"] * 2), (6, ["dense"])])
def test_one_dialect_chooses_by_asking_the_others_interface(python, rank, steps):
    assert json.loads(python(RUN, CHOICE.replace("RANK", str(rank)))) == [steps, [[8 * rank] * 8]]


def test_a_pattern_runs_only_when_asked_for(python):
    assert json.loads(python(RUN, FACTORS)) == [["layer"], [[16] * 8]]
    assert json.loads(python(RUN, FACTORS, "find-low-rank")) == [["layer"] * 2, [[16] * 8]]


def test_a_folder_runs_and_types_print(oarlock):
    printed = oarlock("opt", CHOICE.replace("RANK", "2"), "--passes", "simplify").stdout
    assert "lowrank.transpose" not in printed and "!lowrank.matrix<8, 2, 8>" in printed


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("overhead<1>", "overhead<-1>", "#cost.overhead: expected one number"),
        ("product(%u, %v)", "product(%u, %v) : !lowrank.matrix<8>", "expected rows, a rank"),
        (
            "product(%u, %v)",
            "product(%u, %u)",
            "line 6, column 1: lowrank.product: cannot multiply",
        ),
        ("builtin.yield(%a)", "builtin.yield(%u)", "both regions must yield"),
    ],
)
def test_verifiers_refuse(oarlock, old, new, message):
    assert message in oarlock("opt", CHOICE.replace("RANK", "2").replace(old, new), status=1).stderr


def test_a_saved_mix_names_the_dialect_that_is_missing(oarlock, tmp_path):
    oarlock("convert", CHOICE.replace("RANK", "2"), tmp_path / "m.oar")
    assert "factored" in oarlock("inspect", tmp_path / "m.oar", "--placement").stdout
    failure = oarlock("opt", tmp_path / "m.oar", dialects=["cost"], status=1)
    assert "version 1 of the dialect 'lowrank', which no loaded plugin" in failure.stderr


def test_python_implements_and_calls_an_interface_in_c(python):
    code = """
import ctypes, sys, oarlock
from oarlock import ir
Products = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p, ctypes.POINTER(ctypes.c_double))
class Costs(ctypes.Structure):
    _fields_ = [("struct_size", ctypes.c_size_t), ("products", Products)]

op = next(oarlock.load_program(sys.argv[1].encode()).body.walk("lowrank.matmul"))
count = ctypes.c_double()
ir.find_interface("lowrank", "CostInterface", table=Costs).products(op.address, count)
print(count.value)

lab = ir.Dialect("lab")
lab.operator("x, w", name="matmul")(lambda x, w: x).kernel(lambda x, w: x @ w)
@lab.interface("CostInterface")
class Cheap(Costs):
    def __init__(self):
        super().__init__(ctypes.sizeof(Costs), Products(lambda op, out: out.__setitem__(0, 1.0)))
mixed = sys.argv[1].replace("tensor.matmul", "lab.matmul").encode()
print(*[step.op for step in oarlock.Session(mixed).placement])
"""
    assert python(code, CHOICE.replace("RANK", "2")).split() == ["32.0", "lab.matmul"]
