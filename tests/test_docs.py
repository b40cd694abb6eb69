"""The manual's examples run, on small stand-ins for the files and weights that they name."""

import configparser
import re
import shlex

import numpy as np
import pytest
from PIL import Image

from benchmarks.render import pages, rendered
from modeling_mimic.cli import build_parser
from modeling_mimic.cli.arguments import overrides
from modeling_mimic.labels import EXPRESSIONS
from modeling_mimic.training.runs.recipe import load_recipe
from tools.reference import PAGE, reference

from .support import ROOT, noise, save, write_class_folders, write_video

_FROM_THE_HUB = ("mimic-tiny", "mimic-dinov2", "nano")
_LAUNCHED = {"training/finetune.py": ["train"], "training/pretrain.py": ["train", "mae-pretrain"]}


def commands(block):
    for line in block.splitlines():
        words = shlex.split(line.rpartition("&&")[2], comments=True)
        if words[0] == "mimic-fer":
            yield words[1:]
        for script in set(words) & _LAUNCHED.keys():
            yield _LAUNCHED[script] + words[words.index(script) + 1 :]


@pytest.fixture
def workspace(tmp_path, monkeypatch, portrait, hub, small_vit):
    monkeypatch.chdir(tmp_path)
    for name in ("photo.jpg", "face.jpg", "photos/a.jpg"):
        save(tmp_path / name, portrait)
    write_video(tmp_path / "clip.mp4", [np.asarray(Image.fromarray(portrait).resize((128, 150)))] * 3, [0, 0.1, 0.2])
    write_class_folders(tmp_path / "faces", 10)
    write_class_folders(tmp_path / "portraits", 2, names=["happy", "sad"])
    (tmp_path / "fer").mkdir()
    usages = ["Training", "PublicTest", "PrivateTest"] * 8
    pixels = [f"{row % 7},{' '.join(map(str, noise(row).ravel()))},{usage}" for row, usage in enumerate(usages)]
    votes = [",".join([usage, *map(str, 10 * np.eye(10, dtype=int)[row % 8])]) for row, usage in enumerate(usages)]
    (tmp_path / "fer/fer2013.csv").write_text("\n".join(["emotion,pixels,Usage", *pixels]))
    (tmp_path / "fer/fer2013new.csv").write_text("\n".join([f"Usage,{','.join(EXPRESSIONS)},unknown,NF", *votes]))
    for name in (
        "facebook/vit-mae-base",
        "timm/resnet18.a1_in1k",
        *(load_recipe(name).model.start for name in _FROM_THE_HUB),
    ):
        hub.add(name, False, {file.name: file.read_bytes() for file in small_vit.iterdir()})


@pytest.mark.slow
@pytest.mark.parametrize("page", pages(), ids=lambda page: page.name)
def test_examples_run(page, workspace, cli):
    blocks = re.findall(r"```(bash|python)\n(.*?)```", page.read_text(), flags=re.DOTALL)
    if page.name == "README.md":  # its table of jobs
        blocks += [("bash", line) for line in re.findall(r"`([^`\n]*mimic-fer [^`\n]+)`", page.read_text())]
    for language, block in blocks:
        if language == "python":
            exec(block, {"__name__": "__main__"})
        for command in commands(block) if language == "bash" else []:
            args = build_parser().parse_args(command)
            if command[0] in ("train", "study"):
                load_recipe(args.recipe, overrides(args))
                command += ["--max-steps", "1", "--set", "training.batch_size=2"]
            # Studies, pre-training and servers are slow or endless; they are parsed here and run in their own tests.
            if command[0] not in ("study", "demo", "serve") and not re.search("mae|paper", " ".join(command)):
                status, _, error = cli(*command)
                assert status == 0, (command, error)


@pytest.mark.parametrize("page", pages(), ids=lambda page: page.name)
def test_tables_are_the_recorded_results_and_links_resolve(page):
    text = page.read_text()
    assert rendered(text) == text
    for file, _, heading in (link.partition("#") for link in re.findall(r"\]\(([^)]+)\)", text)):
        target = page.parent / file if file else page
        titles = re.findall(r"(?m)^#+ (.*)", target.read_text()) if heading else [""]
        assert target.exists() and heading in [
            re.sub(r"[^\w -]", "", each).replace(" ", "-").lower() for each in titles
        ]


def test_the_reference_is_that_of_the_code():
    assert PAGE.read_text() == reference(), "run: python -m tools.reference"


def test_the_oldest_versions_are_those_that_the_package_allows():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    required = setup["options"]["install_requires"] + setup["options.extras_require"]["test"]
    assert {f"{name}=={version}" for name, version in re.findall(r"(\S+)>=([\d.]+)", required)} == set(
        (ROOT / ".ci" / "oldest.txt").read_text().split()
    )
