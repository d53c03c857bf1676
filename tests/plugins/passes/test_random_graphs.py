import pytest
from pass_checks import assert_same_results, load, operators_of
from random_graphs import RandomGraph

import oarlock

GRAPHS_PER_TEST = 40


@pytest.mark.parametrize("batch", range(10))
def test_passes_keep_the_results_of_random_graphs(batch):
    transposes_before = transposes_after = 0
    for seed in range(batch * GRAPHS_PER_TEST, (batch + 1) * GRAPHS_PER_TEST):
        graph = RandomGraph(seed, steps=4 + seed % 24)
        program = load(graph.text)
        try:
            optimised = oarlock.optimize(program, "reference")
            assert_same_results(program, optimised, graph.inputs)
            assert_same_results(program, program, graph.inputs, "cpu", "on")
        except (AssertionError, oarlock.Error) as error:
            pytest.fail(f"seed {seed}: {error}\n{program}")
        transposes_before += operators_of(program).count("transpose")
        transposes_after += operators_of(optimised).count("transpose")
    assert transposes_after < transposes_before
