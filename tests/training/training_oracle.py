"""Records what Paddle gives for training_cases.py, and exports networks with their gradients.

python training_oracle.py FOLDER, which holds oarlock's half-trained CASE.oarlock
"""

import collections
import pickle
import sys
from pathlib import Path

import paddle
from paddle import nn
from training_cases import FIRST_HALF, KINKS, OPTIMIZERS, SECOND_HALF, kink_gradients, optimized


def parameter(array, name):
    return paddle.base.framework.EagerParamBase.from_tensor(paddle.to_tensor(array), name=name)


class Segmenter(nn.Layer):
    """Dense, strided, depthwise and transposed convolutions, a gate, pools and a resize."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2D(3, 8, 3, 2, 1), nn.BatchNorm2D(8), nn.Hardswish())
        self.block = nn.Sequential(
            nn.Conv2D(8, 8, 5, padding="SAME", groups=8),
            nn.GroupNorm(2, 8),
            nn.PReLU(8),
            nn.Conv2D(8, 8, 3, padding=2, dilation=2, groups=2),
        )
        self.gate = nn.Sequential(nn.AdaptiveAvgPool2D(1), nn.Conv2D(8, 8, 1), nn.Hardsigmoid())
        self.head = nn.Sequential(
            nn.MaxPool2D(3, 2, 1),
            nn.Conv2DTranspose(8, 4, 2, 2),
            nn.AvgPool2D(2, ceil_mode=True),
            nn.Upsample(scale_factor=2, mode="bilinear"),
            nn.LeakyReLU(),
        )

    def forward(self, x):
        x = self.stem(x)
        return self.head(x + self.block(x) * self.gate(x))


class Reader(nn.Layer):
    """Attention, and recurrent layers in both directions."""

    def __init__(self):
        super().__init__()
        self.encoder = nn.TransformerEncoderLayer(8, 2, 16, dropout=0, activation="gelu")
        self.lstm = nn.LSTM(8, 5, direction="bidirect")
        self.gru = nn.GRU(10, 4)

    def forward(self, x):
        return nn.functional.log_softmax(self.gru(self.lstm(self.encoder(x))[0])[0])


def export(network, declared, shape, prefix):
    for layer in network.sublayers():
        if isinstance(layer, nn.BatchNorm2D):
            layer.eval()
    x = paddle.randn(shape)
    x.stop_gradient = False
    y = network(x)
    seed = paddle.randn(y.shape)
    y.backward(seed)
    gradients = {p.name: p.grad.numpy() for p in network.parameters() if not p.stop_gradient}
    network.eval()
    paddle.jit.save(network, str(prefix), [paddle.static.InputSpec(declared, name="x")])
    return x.numpy(), y.numpy(), seed.numpy(), gradients | {"x": x.grad.numpy()}


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    paddle.seed(0)
    f = collections.ChainMap(
        {"parameter": parameter}, vars(nn.functional), vars(paddle), vars(paddle.linalg)
    )
    results = {formula: kink_gradients(f, formula) for formula in KINKS}
    for case in OPTIMIZERS:
        results[case] = optimized(f, paddle.optimizer, case)
        paddle.save(
            optimized(f, paddle.optimizer, case, FIRST_HALF), str(folder / f"{case}.paddle")
        )
        # Paddle numbers the names of its moments from when the process began.
        with paddle.utils.unique_name.guard():
            start = paddle.load(str(folder / f"{case}.oarlock"), return_numpy=True)
            results[case, "resumed"] = optimized(f, paddle.optimizer, case, SECOND_HALF, start)
    results["segmenter"] = export(
        Segmenter(), [-1, 3, -1, -1], [2, 3, 18, 23], folder / "segmenter"
    )
    results["reader"] = export(Reader(), [-1, -1, 8], [3, 5, 8], folder / "reader")
    (folder / "results.pickle").write_bytes(pickle.dumps(results))
