import subprocess
import sys
from contextlib import nullcontext

import numpy as np
import pytest
from PIL import Image

from .hub_stand_in import Hub
from .support import SHARED, tiny_vit, write_class_folders


@pytest.fixture(scope="session", autouse=True)
def isolated_environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MIMIC_FER_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("MIMIC_FER_DETECTOR", "cascade")
        yield


def shared(*parts):
    path = SHARED.joinpath(*parts)
    if not path.exists():
        pytest.skip(f"real data is not at {path}; set MIMIC_FER_TEST_DATA")
    return path


@pytest.fixture(scope="session")
def photos():
    return shared("photos")


@pytest.fixture(scope="session")
def yunet():
    return shared("yunet", "face_detection_yunet_2023mar.onnx")


@pytest.fixture(scope="session")
def analyzer(yunet):
    from modeling_mimic import Analyzer

    return Analyzer(detector=yunet)


@pytest.fixture(scope="session")
def real_layout(tmp_path_factory):
    """Return a function that writes the real FER2013 and FER+ in one of the layouts that people hold."""
    script, home = shared("unpack.py"), tmp_path_factory.mktemp("real")

    def unpack(layout):
        if not (home / layout).exists():
            subprocess.run([sys.executable, script, home, layout], check=True, capture_output=True)
        return home / layout

    return unpack


@pytest.fixture(scope="session")
def ferplus(real_layout):
    from modeling_mimic.data.preparation import prepare

    return prepare(real_layout("csv"))


@pytest.fixture(scope="session")
def shapes(tmp_path_factory):
    """Three easy classes of a user's own, with a training and a test split."""
    folder = tmp_path_factory.mktemp("shapes")
    write_class_folders(folder / "train", 20, seed=0)
    write_class_folders(folder / "test", 6, seed=1)
    return folder


@pytest.fixture(scope="session")
def small_vit(tmp_path_factory):
    """A stock ViT checkpoint that is small enough to train in a test."""
    folder = tmp_path_factory.mktemp("vit")
    tiny_vit().save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def trained(tmp_path_factory, shapes, small_vit):
    """Return a function that gives a finished run of each model family."""
    from modeling_mimic.cli import main

    home = tmp_path_factory.mktemp("runs")
    settings = {
        "mimic-tiny": [f"model.start={small_vit}", "model.image_size=32", "optimizer.learning_rate=3e-3"],
        "nano-finetune": [],
        "lbp-cnn": ["model.channels=[8,8,8,8,8]", "model.hidden_size=16", "data.reshuffles=2", "optimizer.name=muon"],
        "multi-granularity": ["model.image_size=32"],
    }

    def run(recipe):
        if not (home / recipe).exists():
            arguments = ["--data", shapes, "--output", home / recipe, "--max-steps", 30]
            assert (
                main(["train", recipe, *map(str, arguments), "--set", "training.batch_size=16", *settings[recipe]]) == 0
            )
        return home / recipe

    return run


@pytest.fixture
def meta_tensors(monkeypatch):
    """A meta tensor has no values, so whatever would wait for a GPU fails on it. Two functions lack a meta form."""
    import torch

    monkeypatch.setattr(torch, "_sample_dirichlet", torch.empty_like)
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())


@pytest.fixture
def cli(capsys):
    """Run the command in this process; return its status, output and error output."""
    from modeling_mimic.cli import main

    def run(*arguments):
        capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        return (status, *capsys.readouterr())

    return run


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """A stand-in for the Hub on loopback, which this process and its children use."""
    from huggingface_hub import constants

    with Hub() as server:
        settings = {
            "HF_ENDPOINT": server.url,
            "HF_TOKEN": Hub.TOKEN,
            "HF_HUB_DISABLE_XET": "1",
            "HF_HOME": str(tmp_path / "hf"),
        }
        for name, value in settings.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr(constants, "ENDPOINT", server.url)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", server.url + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hf" / "hub"))
        monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(tmp_path / "hf" / "token"))
        monkeypatch.setattr("huggingface_hub.hf_api.api.endpoint", server.url)
        yield server


@pytest.fixture(scope="session")
def portrait():
    from modeling_mimic.inference.inputs import sample_photo

    return np.asarray(Image.open(sample_photo()))
