import json
import shutil

import numpy as np
import pytest
from huggingface_hub import ModelCard
from onnxruntime import InferenceSession
from PIL import Image
from scipy.special import softmax

from modeling_mimic import (
    Analyzer,
    MimicError,
    MimicForImageClassification,
    MSCLConfig,
    MSCLTrainer,
    evaluate_model,
    export,
    locate,
)
from modeling_mimic.artifacts.record import read_record
from modeling_mimic.faces import yunet_file
from modeling_mimic.faces.detection import load_detector
from modeling_mimic.hub.card import render_card
from modeling_mimic.images import decode, resize
from modeling_mimic.training.runs.recipe import stored_recipe

from .hub_stand_in import Hub
from .support import pipeline_scores, python, shape_dataset, write_class_folders

pytestmark = pytest.mark.slow

FAMILIES = ("mimic-tiny", "nano-finetune", "lbp-cnn", "multi-granularity")
PUSHED = {
    "config.json",
    "model.safetensors",
    "preprocessor_config.json",
    "model.onnx",
    "onnx/model.onnx",
    "run.json",
    "README.md",
}

_LOAD = """
import json
from huggingface_hub import snapshot_download
from transformers import pipeline
scores = {}
for name in sys.argv[2:]:
    options = {"trust_remote_code": True} if name.endswith(("cnn", "granularity")) else {}
    models = (name, snapshot_download(name))
    both = [pipeline("image-classification", model, **options)(sys.argv[1]) for model in models]
    scores[name] = [{entry["label"]: entry["score"] for entry in each} for each in both]
print(json.dumps(scores))
"""


def test_each_family_is_pushed_privately_and_loads_without_our_package(cli, hub, trained, shapes, tmp_path):
    image = shapes / "test" / "stripes" / "0.png"
    for family in FAMILIES:
        source = shutil.copytree(trained(family) / "model", tmp_path / family)
        for stray in ("face.png", "training_args.bin", "predictions.csv", "grey_model.py.bak"):
            (source / stray).write_text("private")
        assert cli("push", source, f"user/{family}")[0] == 0
        pushed = hub.repositories[f"user/{family}"]
        assert pushed["private"] and pushed["commits"] == 1
        files = {name for name in pushed["files"] if not name.endswith(".py")}
        assert files == PUSHED
        for secret in (str(tmp_path.parent), "site-packages", Hub.TOKEN):
            assert not [name for name, content in pushed["files"].items() if secret.encode() in content]
    loaded = python(_LOAD, image, *(f"user/{family}" for family in FAMILIES), without=["modeling_mimic"])
    assert loaded.returncode == 0, loaded.stderr[-3000:]
    for name, both in json.loads(loaded.stdout).items():
        local, through_onnx = (Analyzer(model, cropped=True) for model in (trained(name.removeprefix("user/")), name))
        assert type(through_onnx.classifier.backend).__name__ == "OnnxBackend"
        expected = local(image)[0].scores
        assert both == [pytest.approx(expected, abs=1e-5)] * 2
        assert through_onnx(image)[0].scores == pytest.approx(expected, abs=0.01)
        face = resize(decode(image), *[local.classifier.backend.size] * 2)
        np.testing.assert_allclose(*(each.classifier.features([face]) for each in (local, through_onnx)), atol=1e-3)


@pytest.fixture
def quick_export(monkeypatch):
    monkeypatch.setattr(
        "modeling_mimic.hub.exporting.write_onnx", lambda backend, path, processor, fp16: path.write_bytes(b"onnx")
    )


def test_public_needs_the_flag_and_a_dry_run_sends_nothing(cli, hub, quick_export):
    status, output, _ = cli("push", "nano", "user/new", "--dry-run")
    assert status == 0 and "model.safetensors" in output and not hub.repositories
    existing = hub.add("user/old", private=False)
    assert "--public" in cli("push", "nano", "user/old")[2] and existing["commits"] == 0
    assert cli("push", "nano", "user/old", "--public")[0] == cli("push", "nano", "user/new", "--public")[0] == 0
    assert existing["commits"] == 1 and not hub.repositories["user/new"]["private"]


@pytest.mark.parametrize(
    "cause",
    ["no Hub token", "did not accept", "may not write", "rate limit", "network", "not a repository id", "cannot load"],
)
def test_each_failure_is_one_clear_line_and_changes_no_file(
    cli, hub, trained, tmp_path, monkeypatch, quick_export, cause
):
    source = shutil.copytree(trained("mimic-tiny") / "model", tmp_path / "model")
    hub.refusal = {"did not accept": 401, "may not write": 403, "rate limit": 429}.get(cause)
    if cause == "no Hub token":
        monkeypatch.delenv("HF_TOKEN")
    elif cause == "network":
        hub.__exit__()
    elif cause == "cannot load":
        (source / "model.safetensors").write_bytes((source / "model.safetensors").read_bytes()[:5000])
    before = {file: file.read_bytes() for file in source.iterdir()}
    status, _, error = cli("push", source, "a/b/c" if cause == "not a repository id" else "user/name")
    assert status == 1 and cause in error.splitlines()[-1] and "Traceback" not in error
    assert before == {file: file.read_bytes() for file in source.iterdir()} and not hub.repositories


def test_public_on_a_private_repository_says_that_it_stays_private(cli, hub, quick_export):
    kept = hub.add("user/name", private=True)
    status, _, notice = cli("push", "nano", "user/name", "--public")
    assert status == 0 and kept["private"] and "stays so" in notice


def test_a_card_of_two_data_sets_is_accepted_and_a_refused_one_leaves_no_repository(
    cli, hub, trained, tmp_path, quick_export, monkeypatch
):
    source = shutil.copytree(trained("mimic-tiny") / "model", tmp_path / "model")
    (source / "run.json").write_text((source / "run.json").read_text().replace('"folder"', '"ferplus+folder"'))
    assert (
        cli("push", source, "user/two")[0] == 0
        and b"ferplus+folder" in hub.repositories["user/two"]["files"]["README.md"]
    )
    monkeypatch.setattr(
        "modeling_mimic.hub.card.render_card", lambda *_: render_card(source).replace("s-folder", "s+folder")
    )
    assert "refused the model's card" in cli("push", source, "user/bad")[2] and "user/bad" not in hub.repositories


def test_only_our_own_unchanged_card_is_replaced(cli, hub, quick_export):
    cli("push", "nano-1", "user/name")
    files = hub.repositories["user/name"]["files"]
    first = files["README.md"]
    cli("push", "nano", "user/name")
    assert files["README.md"] != first and "model-card.md" not in files
    files["README.md"] = edited = (card := files["README.md"]).replace(b"## Limits", b"My notes\n\n## Limits")
    assert "stays" in cli("push", "nano", "user/name")[2]
    assert (files["README.md"], files["model-card.md"]) == (edited, card)


def test_a_repositorys_checkpoints_are_not_downloaded(hub, small_vit):
    files = {file.name: file.read_bytes() for file in small_vit.iterdir()}
    hub.add("user/name", False, files | {f"checkpoint-5/{name}": content for name, content in files.items()})
    assert {file.name for file in locate("user/name").iterdir()} == set(files)


def test_a_script_saves_and_pushes_what_the_command_line_does(hub, tmp_path, small_vit):
    kept = hub.add("user/name", private=True, files={"README.md": b"mine", "model.onnx": b"of an earlier model"})
    options = {"hub_model_id": "user/name", "hub_token": Hub.TOKEN, "save_steps": 1, "learning_rate": 3e-4}
    model = MimicForImageClassification.from_encoder(small_vit, image_size=32, num_labels=3)
    arguments = MSCLConfig(tmp_path / "run", max_steps=2, use_cpu=True, push_to_hub=True, **options)
    trainer = MSCLTrainer(model, arguments, shape_dataset(), shape_dataset(6, 1), test_dataset=shape_dataset(9, 0))
    trainer.train()
    for name in ("face.png", "README.md"):
        (tmp_path / "run" / name).write_text("mine")
    trainer.save_model()
    saved = {name: (tmp_path / "run" / name).read_bytes() for name in kept["files"]}
    assert set(saved) == {*PUSHED, "model-card.md"} and kept["commits"] == 1
    assert (
        saved["README.md"] == kept["files"]["README.md"] == b"mine" and saved["run.json"] == kept["files"]["run.json"]
    )
    record = read_record(tmp_path / "run")
    assert record.validation["accuracy"] == trainer.evaluate()["eval_accuracy"]
    assert (record.test["images"], record.test["leaked_images"], record.data.train_images) == (9, 9, 16)
    recipe = stored_recipe(record.recipe, record.format)
    assert (recipe.model.name, recipe.objective.name, recipe.optimizer.learning_rate) == ("mimic", "mscl", 3e-4)
    exported = export(tmp_path / "run", tmp_path / "exported")
    assert (exported / "README.md").read_bytes() == saved["model-card.md"]
    assert (exported / "model.onnx").read_bytes() == saved["model.onnx"] == kept["files"]["model.onnx"]
    assert not [file for file in (tmp_path / "run").rglob("*.*") if Hub.TOKEN.encode() in file.read_bytes()]
    assert not [name for name, content in kept["files"].items() if str(tmp_path.parent).encode() in content]
    kept["private"] = False
    with pytest.raises(MimicError, match="is public"):
        trainer.push_to_hub()


def test_an_export_stands_alone_is_readable_and_gives_outside_scores(cli, trained, tmp_path, shapes):
    (left := tmp_path / ".partial-0123abcd-out").mkdir()
    out = tmp_path / "out"
    other = write_class_folders(tmp_path / "my <set>", 2, seed=5)
    assert cli("export", trained("nano-finetune"), "--output", out, "--outside", other)[0] == 0
    assert not left.exists() and (out / "model.safetensors").stat().st_mode == (out / "config.json").stat().st_mode
    accuracy = evaluate_model(trained("nano-finetune"), other)["accuracy"]
    assert f"| outside: my &#60;set&#62; | 6 | {accuracy:.1%} |" in (out / "README.md").read_text()

    session = InferenceSession(out / "onnx" / "model.onnx")
    names, steps = (
        json.loads(session.get_modelmeta().custom_metadata_map[key]) for key in ("id2label", "preprocessor_config")
    )
    face = Image.open(shapes / "test" / "stripes" / "0.png").convert("RGB")
    pixels = np.asarray(face.resize((steps["size"]["width"], steps["size"]["height"]), steps["resample"]))
    pixels = (pixels * steps["rescale_factor"] - steps["image_mean"]) / steps["image_std"]
    logits = session.run(None, {"pixel_values": np.float32(pixels.transpose(2, 0, 1)[None])})[0][0]
    assert names == json.loads((out / "config.json").read_text())["id2label"]
    assert softmax(logits) == pytest.approx(pipeline_scores(str(out), [face], list(names.values()))[0], abs=0.01)


def test_the_card_holds_the_runs_figures_and_keeps_class_names_as_text(trained, tmp_path, shapes, monkeypatch):
    folder = shutil.copytree(trained("mimic-tiny") / "model", tmp_path / "model")
    card, record = ModelCard(render_card(folder)), json.loads((folder / "run.json").read_text())
    assert (
        card.data.eval_results[0].metric_value == round(record["test"]["accuracy"], 4)
        and "Article 5(1)(f)" in card.text
    )
    monkeypatch.chdir(tmp_path)
    shutil.copy(shapes / "test" / "stripes" / "0.png", "face.jpg")
    namespace = {}
    exec(card.text.split("```python")[1].split("```")[0].replace("path/to/this/folder", str(folder)), namespace)
    assert namespace["classify"]("face.jpg")[0]["label"] == "stripes"
    for name in ("run.json", "config.json"):
        (folder / name).write_text((folder / name).read_text().replace("stripes", "<b>|[x](y)"))
    assert "<b>" not in render_card(folder) and "[x]" not in render_card(folder)


def test_an_export_that_disagrees_with_torch_leaves_nothing(trained, tmp_path, monkeypatch):
    monkeypatch.setattr("modeling_mimic.hub.onnx_export.TOLERANCE", -1)
    with pytest.raises(MimicError, match="differ from torch"):
        export(trained("lbp-cnn"), tmp_path / "out")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("served", "expected"), [("right", "yunet"), ("wrong", "cascade"), (None, "cascade")])
def test_yunet_comes_from_the_hub_only_with_the_right_checksum(hub, yunet, tmp_path, monkeypatch, served, expected):
    monkeypatch.delenv("MIMIC_FER_DETECTOR")
    monkeypatch.setenv("MIMIC_FER_CACHE", str(tmp_path / "cache"))
    if served:
        hub.add(yunet_file.REPOSITORY, False, {yunet_file.FILE: yunet.read_bytes() + b" " * (served == "wrong")})
    assert load_detector().name == expected
    hub.repositories.clear()
    assert load_detector().name == expected


def test_a_file_that_is_not_yunet_is_refused(tmp_path):
    (tmp_path / "other.onnx").write_text("something else")
    with pytest.raises(MimicError, match="not YuNet"):
        load_detector(tmp_path / "other.onnx")


def test_a_push_deletes_an_earlier_models_files_and_no_others(cli, hub, quick_export):
    files = hub.add("user/name", True, {"modeling_lbp_cnn.py": b"of an earlier model", "notes.txt": b"mine"})["files"]
    assert cli("push", "nano", "user/name")[0] == 0 and set(files) == {*PUSHED, "notes.txt"}
