"""What test_ray.py runs in Ray's environment: ray_jobs.py JOB ARGUMENT...."""

import json
import os
import signal
import sys
from pathlib import Path

import numpy as np
import ray

import oarlock
import oarlock.ray


def serve_a_cluster(folder):
    """Lives until its standard input closes."""
    cluster = ray.init(
        "local",
        num_cpus=5,
        num_gpus=0,
        resources={"TPU": 0},  # Ray would ask a cloud about any that it found.
        object_store_memory=200 << 20,
        include_dashboard=False,
        _node_ip_address="127.0.0.1",
        _temp_dir=folder,
    )
    print(cluster.address_info["gcs_address"], flush=True)
    sys.stdin.read()
    ray.shutdown()


class Mortal(oarlock.ray.Predictor):
    """Notes each attempt at a row. The first worker that reaches the row `fatal` is killed."""

    def __init__(self, model, folder, fatal):
        super().__init__(model)
        self.folder, self.fatal = Path(folder), fatal

    def predict(self, row):
        with (self.folder / "attempts").open("a") as attempts:
            print(row["id"], os.getpid(), id(self.session), self.session.threads, file=attempts)
        if row["id"] == self.fatal and not (self.folder / "killed").exists():
            (self.folder / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return super().predict(row)


def predict_with_a_kill(address, model, images, folder, fatal):
    ray.init(address)
    rows = [{"id": int(name), "image": image} for name, image in np.load(images).items()]
    ray.data.from_items(rows, override_num_blocks=8).map_batches(
        Mortal,
        fn_constructor_args=[oarlock.load_program(model), folder, int(fatal)],
        compute=ray.data.ActorPoolStrategy(size=1),
        num_cpus=3,
        batch_size=2,
    ).write_parquet(f"{folder}/out")
    rows = ray.data.read_parquet(f"{folder}/out").take_all()
    Path(folder, "rows.json").write_text(json.dumps(rows, default=lambda array: array.tolist()))


def read_table(folder):
    import pyarrow.parquet

    print(json.dumps(pyarrow.parquet.read_table(folder).to_pylist()))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
