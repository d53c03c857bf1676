import tempfile
from pathlib import Path

from text_seeds import programs

import oarlock
from project import ROOT

LARGEST = 2000


def seeds():
    yield (ROOT / "tests/research/version_1.oar").read_bytes()
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "seed.oar"
        for text in programs():
            oarlock.load_program(text.encode()).save(file)
            if file.stat().st_size <= LARGEST:
                yield file.read_bytes()
