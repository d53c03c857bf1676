"""Views, results written in place and reused memory must never change a result."""

import numpy as np
import pytest

import oarlock


class RandomProgram:
    """Operators that move data, with NumPy's value beside each one. Values stay exact."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.input = self.rng.integers(-3, 4, (2, 4, 6)).astype(np.float32)
        self.lines = ['%0 = builtin.input {name = "x"} : f32[?,?,?]']
        self.values = {"%0": self.input.copy()}
        moves = [self.add, self.add, self.negate, self.transpose, self.slice, self.reshape]
        moves += [self.concat, self.concat, self.reshape_like, self.branch, self.slice_by_data]
        for _ in range(14):
            name = self.pick(list(self.values)[-3:])
            self.pick(moves)(name, self.values[name])
        self.outputs = sorted({self.pick(list(self.values)), list(self.values)[-1]})
        self.lines += [f'builtin.output({name}) {{name = "{name}"}}' for name in self.outputs]

    def pick(self, items):
        return items[self.rng.integers(len(items))]

    def emit(self, text, value=None):
        name = f"%{len(self.lines)}"
        self.lines.append(f"{name} = {text}")
        if value is not None:
            self.values[name] = value
        return name

    def ints(self, *values):
        return self.emit(f"builtin.constant {list(map(int, values))} : i64[{len(values)}]")

    def partner(self, fits):
        return self.pick([item for item in self.values.items() if fits(item[1])])

    def add(self, name, x):
        other, y = self.partner(lambda y: y.shape == x.shape)
        self.emit(f"tensor.add({name}, {other})", x + y)

    def negate(self, name, x):
        self.emit(f"tensor.neg({name})", -x)

    def transpose(self, name, x):
        perm = self.rng.permutation(3).tolist()
        self.emit(f"tensor.transpose({name}) {{perm = {perm}}}", x.transpose(perm))

    def emit_slice(self, name, x, axis, start, end, step, start_name=None):
        bounds = f"{start_name or self.ints(start)}, {self.ints(end)}, {self.ints(step)}"
        part = x[(slice(None),) * axis + (slice(start, end, step),)]
        self.emit(f"tensor.slice({name}, {bounds}) {{axes = [{axis}]}}", part)

    def slice(self, name, x):
        bounds = self.pick([(1, 99, 1), (0, 2, 1), (0, 99, 2), (-1, -99, -1), (0, 99, 1)])
        self.emit_slice(name, x, int(self.rng.integers(3)), *bounds)

    def slice_by_data(self, name, x):
        largest = self.emit('tensor.reduce(%0) {kind = "max", axes = [0, 1, 2]}')
        whole = self.emit(f"tensor.cast({largest}) {{to = i64[]}}")
        start = self.emit(f"tensor.sub({self.ints(self.input.max())}, {whole})")
        self.emit_slice(name, x, 2, 0, 3, 1, start)

    def reshape(self, name, x):
        shape = self.rng.permutation(x.shape)
        self.emit(f"tensor.reshape({name}, {self.ints(*shape)})", x.reshape(shape))

    def reshape_like(self, name, x):
        other, y = self.partner(lambda y: y.size == x.size)
        shape = self.emit(f"tensor.shape({other})")
        self.emit(f"tensor.reshape({name}, {shape})", x.reshape(y.shape))

    def concat(self, name, x):
        axis = int(self.rng.integers(3))
        rest = lambda y: np.delete(y.shape, axis).tolist()
        names, arrays = zip((name, x), *(self.partner(lambda y: rest(y) == rest(x)) for _ in "ab"))
        if sum(array.size for array in arrays) < 5000:
            text = f"tensor.concat({', '.join(names)}) {{axis = {axis}}}"
            self.emit(text, np.concatenate(arrays, axis))

    def branch(self, name, x):
        total = self.emit('tensor.reduce(%0) {kind = "sum", axes = [0, 1, 2]}')
        condition = self.emit(f"tensor.less({total}, {self.emit('builtin.constant [0] : f32[]')})")
        regions = f"region {{ %n = tensor.neg({name}) builtin.yield(%n) }}"
        regions += f" region {{ builtin.yield({name}) }}"
        self.emit(f"tensor.if({condition}) {regions}", -x if self.input.sum() < 0 else x)


@pytest.mark.parametrize("passes", ["off", "on"])
@pytest.mark.parametrize("device", ["cpu", "reference"])
def test_random_programs_match_numpy(device, passes):
    for seed in range(400):
        program = RandomProgram(seed)
        text = "\n".join(program.lines)
        session = oarlock.Session(text.encode(), device, options={"passes": passes})
        for outputs in [session.run([program.input]) for _ in range(2)]:
            for name in program.outputs:
                assert np.array_equal(outputs[name], program.values[name]), f"{name} of\n{text}"
        assert np.array_equal(program.input, program.values["%0"]), text


def chain(length):
    lines = ['%0 = builtin.input {name = "x"} : f32[?]']
    lines += [f"%{i + 1} = tensor.neg(%{i})" for i in range(length)]
    return "\n".join([*lines, f'builtin.output(%{length}) {{name = "y"}}']).encode()


def test_memory_is_reused_along_a_chain():
    x = np.ones(100_000, np.float32)
    session = oarlock.Session(chain(50), "reference", options={"passes": "off"})
    assert np.array_equal(session.run([x])["y"], x)
    assert x.nbytes <= session.memory_held <= 2 * x.nbytes


def test_a_program_longer_than_a_segment_runs():
    session = oarlock.Session(chain(20_001), options={"passes": "off"})
    assert session.run([np.float32([1, 2])])["y"].tolist() == [-1, -2]


def test_a_shape_that_depends_on_data_is_planned_for_each_value():
    session = oarlock.Session(b"""
        %x = builtin.input {name = "x"} : f32[?]
        %rows = builtin.input {name = "rows"} : i64[1]
        %rest = builtin.constant [-1] : i64[1]
        %shape = tensor.concat(%rows, %rest) {axis = 0}
        %y = tensor.reshape(%x, %shape)
        builtin.output(%y) {name = "y"}
        builtin.output(%shape) {name = "shape"}""")
    x = np.arange(60, dtype=np.float32)
    for rows in [1, 2, 3, 4, 5, 6, 1, 6, 2]:
        outputs = session.run([x, np.int64([rows])])
        assert np.array_equal(outputs["y"], x.reshape(rows, -1))
        assert outputs["shape"].tolist() == [rows, -1]
        with pytest.raises(oarlock.Error, match=r"tensor\.reshape"):
            session.run([x, np.int64([7])])


def test_a_parameter_that_is_set_keeps_its_new_value_for_the_rest_of_the_run():
    session = oarlock.Session(b"""
        parameter "w" : f32[1] = x"00000040"
        %x = builtin.input {name = "x"} : f32[1]
        %before = builtin.get_parameter {name = "w"}
        %product = tensor.mul(%x, %before)
        builtin.set_parameter(%product) {name = "w"}
        %after = builtin.get_parameter {name = "w"}
        builtin.output(%before) {name = "before"}
        builtin.output(%after) {name = "after"}""")
    for _ in range(2):
        assert session.run([np.float32([5])]) == {"before": 2, "after": 10}


def test_a_loop_that_outgrows_the_memory_limit_is_stopped():
    text = b"""
        %x = builtin.input {name = "x"} : f32[?]
        %go = builtin.input {name = "go"} : bool[]
        %y = tensor.while(%go, %x) region(%v: f32[?]) {
          %twice = tensor.concat(%v, %v) {axis = 0}
          builtin.yield(%go, %twice)
        }
        builtin.output(%y) {name = "y"}"""
    session = oarlock.Session(text, memory_limit=1 << 20)
    with pytest.raises(oarlock.Error, match="memory_limit"):
        session.run([np.float32([1]), np.array(True)])
    assert session.run([np.float32([1]), np.array(False)])["y"] == 1


def test_lists_that_grow_from_one_list_do_not_see_each_others_elements():
    session = oarlock.Session(b"""
        %x = builtin.input {name = "x"} : f32[1]
        %n = tensor.neg(%x)
        %one = builtin.constant [1] : i64[]
        %two = builtin.constant [2] : i64[]
        %first = tensor.list(%x) {element = f32[1]}
        %base = tensor.list_set(%first, %one, %x)
        %a = tensor.list_set(%base, %two, %x)
        %b = tensor.list_set(%base, %two, %n)
        %0 = tensor.list_concat(%base) {axis = 0}
        %1 = tensor.list_concat(%a) {axis = 0}
        %2 = tensor.list_concat(%b) {axis = 0}
        %all = tensor.concat(%0, %1, %2) {axis = 0}
        builtin.output(%all) {name = "y"}""")
    assert session.run([np.float32([1])])["y"].tolist() == [1, 1, 1, 1, 1, 1, 1, -1]


def test_an_output_takes_over_the_memory_of_a_dead_operand():
    model = b"""
        %x = builtin.input {name = "x"} : f32[?,1000]
        %n = tensor.neg(%x)
        %y = tensor.softmax(%n) {axis = 1}
        builtin.output(%y) {name = "y"}
    """
    session, x = oarlock.Session(model), np.zeros((1000, 1000), np.float32)
    first = session.run([x])["y"]
    session.run([np.eye(1000, dtype=np.float32)])
    np.testing.assert_allclose(first, 0.001, rtol=1e-5)
    assert session.memory_held < x.nbytes / 10
