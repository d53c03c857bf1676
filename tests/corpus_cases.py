"""The corpus's cases, and its rule for comparing outputs."""

import json
import runpy

import numpy as np

from project import CORPUS, corpus_model

# Without the corpus one stand-in keeps its tests visible, as skipped or failed.
MODELS = sorted(path.parent.name for path in CORPUS.glob("*/manifest.json")) or ["absent"]


class Case:
    def __init__(self, model, index=0):
        self.folder = corpus_model(model)
        entry = json.loads((CORPUS / model / "manifest.json").read_text())["cases"][index]
        self.input_file = CORPUS / model / entry["input_file"]
        self.inputs = dict(np.load(self.input_file))
        self.outputs = dict(np.load(CORPUS / model / entry["output_file"]))
        self.rules = {rule["name"]: rule for rule in entry["outputs"]}

    def assert_matches(self, outputs):
        passes = runpy.run_path(str(CORPUS / "compare.py"))["passes"]
        assert list(outputs) == list(self.rules)
        for name, rule in self.rules.items():
            got, want = outputs[name], self.outputs[name]
            assert (got.dtype, got.shape) == (want.dtype, want.shape), name
            assert passes(got, want, rule), (
                f"{name} is off by {abs(got.astype(float) - want).max():.3g} under {rule}"
            )
