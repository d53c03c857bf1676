"""Reads the digits of sample.npy with the model that train.py made."""

import itertools
from pathlib import Path

import numpy as np

import oarlock

HERE = Path(__file__).parent
BLANK = 10

image = np.load(HERE / "sample.npy")
session = oarlock.Session(HERE / "model")
(probabilities,) = session.run({"image": image}).values()

# A terminal cell is twice as high as it is wide.
for row in image[0, 0].reshape(8, 4, -1, 2).mean(axis=(1, 3)):
    print("".join(" .+#"[int(np.clip(5 * pixel, 0, 3))] for pixel in row))

# CTC decoding: take each column's best class, merge repeats and drop blanks.
classes = [best for best, _ in itertools.groupby(probabilities[0].argmax(axis=1))]
print("prediction:", "".join(str(best) for best in classes if best != BLANK))
