"""Our batched LBP beside scikit-image's, on one thread."""

import argparse
from functools import partial

import numpy as np
import torch
from skimage.feature import local_binary_pattern

from modeling_mimic.data.preparation import prepare
from modeling_mimic.environment import describe_environment
from modeling_mimic.models.modeling_lbp_cnn import CircularLbp

from .records import median_seconds, record

_BATCH = 128


def one_by_one(faces: np.ndarray, points: int, radius: float) -> list[np.ndarray]:
    return [local_binary_pattern(face, points, radius) for face in faces]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True)
    faces = prepare(parser.parse_args().data)[:_BATCH].images()[..., 0]
    torch.set_num_threads(1)
    for points, radius in ((6, 1), (8, 1), (8, 3)):
        ours = median_seconds(partial(CircularLbp(points, radius), torch.tensor(faces)[:, None].float()), 30)
        theirs = median_seconds(partial(one_by_one, faces, points, radius), 30)
        record(
            "lbp",
            ["faces_per_second", f"P = {points}, R = {radius}"],
            {"ours": _BATCH / ours, "scikit_image": _BATCH / theirs},
        )
    record("lbp", [], describe_environment())


if __name__ == "__main__":
    main()
