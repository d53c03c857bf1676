"""Teaches PaddleOCR's text direction classifier which way up a seven-segment meter is.

    python fine_tune.py ch_ppocr_mobile_v2.0_cls_infer tuned/inference.pdmodel

The model was trained on printed text, and does poorly on these. Paddle runs what this saves.
Beside oarlock, it needs tqdm.
"""

import argparse
from pathlib import Path

import numpy as np
from meters import draw_batch
from tqdm import trange

import oarlock

BATCH = 16
LEARNING_RATE = 2e-3  # At the start. It falls to zero.
UNSEEN_IMAGES = 200


def accuracy(program: oarlock.Program) -> float:
    images, labels = draw_batch(np.random.default_rng(1), UNSEEN_IMAGES)
    (probabilities,) = oarlock.Session(program).run([images]).values()
    return float(np.mean(probabilities.argmax(axis=1) == labels))


def fine_tune(model: oarlock.Model, steps: int) -> None:
    optimizer = oarlock.optimizer.AdamW(parameters=model.parameters())
    random = np.random.default_rng(0)
    with trange(steps, desc="fine-tuning", unit="step") as progress:
        for step in progress:
            optimizer.set_lr(LEARNING_RATE * (1 - step / steps))
            images, labels = map(oarlock.to_tensor, draw_batch(random, BATCH))
            probabilities = model(images)
            loss = oarlock.nll_loss(oarlock.log(probabilities + 1e-12), labels)
            loss.backward()
            optimizer.step()
            optimizer.clear_grad()
            progress.set_postfix(loss=f"{loss.item():.3f}", refresh=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("model", help="the classifier's folder")
    parser.add_argument("output", type=Path, help="the file to write; its ending names the format")
    parser.add_argument("--steps", type=int, default=100)
    arguments = parser.parse_args()

    model = oarlock.Model(arguments.model)
    print(f"accuracy on unseen images before: {accuracy(model.program()):.1%}")
    fine_tune(model, arguments.steps)
    print(f"accuracy on unseen images after: {accuracy(model.program()):.1%}")
    arguments.output.parent.mkdir(parents=True, exist_ok=True)
    model.save(arguments.output)


if __name__ == "__main__":
    main()
