"""transformers' `pipeline("facial-expression")`, which is the analyzer under that interface.

This file is imported along with `transformers.pipelines`, so its own imports must work wherever that one's do.
"""

from dataclasses import asdict
from types import SimpleNamespace
from typing import Any, Self

from transformers.pipelines import PIPELINE_REGISTRY, Pipeline

from .artifacts.folder import ONNX_FILE, locate
from .errors import MimicError

TASK = "facial-expression"
_ANALYZER_OPTIONS = ("detector", "cropped", "threads", "channels")


class _Checkpoint(SimpleNamespace):
    """It stands where `pipeline` expects a torch model, since the analyzer loads the weights in their quickest form."""

    device = None

    @classmethod
    def from_pretrained(cls, name: str, revision: str | None = None, token: str | None = None, **_: Any) -> Self:
        config = SimpleNamespace(_name_or_path=name, task_specific_params=None)
        return cls(name_or_path=name, config=config, folder=locate(name, ("*.safetensors", ONNX_FILE), revision, token))


class FacialExpressionPipeline(Pipeline):
    """Finds the faces in an image, or in each of a list, and returns them as `predict --json` does.

    It takes the `Analyzer`'s `detector`, `cropped`, `threads` and `channels`, and a call takes its `boxes`.
    """

    _load_processor = _load_image_processor = _load_video_processor = _load_feature_extractor = _load_tokenizer = False

    def __init__(self, model: Any, task: str = TASK, device: Any = None, **options: Any) -> None:
        import torch

        from .inference.analyzer import Analyzer

        if not isinstance(model, _Checkpoint):
            raise MimicError(f"the {TASK} pipeline takes a model's folder or Hub id, not a loaded model")
        on_cpu = device == -1 or str(device) == "cpu"
        chosen = {key: options[key] for key in _ANALYZER_OPTIONS if key in options}
        self.analyzer = Analyzer(model.folder, device=None if device is None else "cpu" if on_cpu else "cuda", **chosen)
        self.task, self.model, self.device = task, model, torch.device("cpu")

    def __call__(self, inputs: Any, boxes: Any = None, batch_size: Any = None, num_workers: Any = None) -> Any:
        from torch.utils.data import Dataset

        from .inference.inputs import is_several

        if not is_several(inputs) and not isinstance(inputs, Dataset):
            return self.postprocess(self.analyzer(inputs, boxes))
        if boxes is not None:
            raise MimicError("boxes belong to one image, not to a list")
        if isinstance(inputs, list | tuple):
            return list(map(self.postprocess, self.analyzer.batch(inputs)))
        return (self.postprocess(self.analyzer(image)) for image in inputs)

    def _sanitize_parameters(self, **_: Any) -> tuple[dict[str, Any], ...]:
        return {}, {}, {}

    def preprocess(self, image: Any) -> Any:
        return image

    def _forward(self, image: Any) -> Any:
        return self.analyzer(image)

    def postprocess(self, faces: Any) -> list[dict[str, Any]]:
        return list(map(asdict, faces))


PIPELINE_REGISTRY.register_pipeline(
    TASK, FacialExpressionPipeline, pt_model=_Checkpoint, default={"model": (str(locate("nano")), "main")}, type="image"
)
