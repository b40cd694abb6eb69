"""The one trainer. It takes an objective and a model's spec, and never asks which model it holds."""

import logging
import math
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader
from tqdm import tqdm
from transformers import Trainer, TrainingArguments, set_seed
from transformers.trainer_utils import EvalPrediction, PredictionOutput, TrainOutput

from ..artifacts.preprocessing import Preprocessing
from ..artifacts.record import Calibration
from ..data.face_set import FaceSet
from ..errors import MimicError
from ..evaluation.metrics import summarise
from ..files import writing
from ..hub.repository import upload
from ..models.families import spec_of
from ..models.loading import measured_preprocessing
from ..models.saving import save_published
from ..models.spec import ModelSpec
from ..models.transplanting import classes_of
from . import format_1
from .checkpoints import Layout, checkpoint_to_resume, checkpoints_in, remove_broken_checkpoints
from .config import MSCLConfig
from .inputs.augmentation import Augmentation
from .inputs.batches import batch_size_for, training_loader
from .inputs.pixels import plain_view, standardise
from .inputs.user_data import as_faces
from .machine.batch_norm import tune_batch_norms
from .machine.convolutions import tune_convolutions
from .machine.precision import gains_from_cpu_bf16
from .machine.sharding import set_up_sharding, under_its_own_class
from .objectives import MSCL, Batch, Objective, Setting
from .optim.optimization import Optimization, unwrapped
from .passes import TrainingPass, is_projection
from .publishing import save_in_full

logger = logging.getLogger(__name__)


class MSCLTrainer(Trainer):
    """A `transformers.Trainer` that decodes images once and augments whole batches on the device.

    The model is any transformers or timm image classifier. The data sets are `datasets.Dataset`s with an image column,
    a `label` column and, for soft labels, `votes`. `processing_class`, a stock image processor, gives the input size,
    mean and deviation; by default they are those of the model's checkpoint. `test_dataset` is scored only when the
    model is saved or pushed, for its card.
    """

    loss_is_scaled_for_ga = False  # our losses are means, so the Trainer must divide by the accumulation

    def __init__(
        self,
        model: Any,
        args: TrainingArguments | None = None,
        train_dataset: Any = None,
        eval_dataset: Any = None,
        processing_class: Any = None,
        objective: Objective | None = None,
        augmentation: Augmentation | None = None,
        optimization: Optimization | None = None,
        class_balance: float = 0.0,
        spec: ModelSpec | None = None,
        test_dataset: Any = None,
        **kwargs: Any,
    ) -> None:
        args = args or MSCLConfig("trainer_output")
        args.logging_nan_inf_filter = False  # it waits for the device at each step, and hides a NaN
        args.ddp_find_unused_parameters = bool(args.ddp_find_unused_parameters)
        args.accelerator_config.non_blocking = args.device.type == "cuda"
        if args.parallel_mode.value == "not_distributed":
            args._n_gpu = min(args.n_gpu, 1)  # several GPUs need `accelerate launch`, not DataParallel
        self.objective = objective or MSCL()
        self.augmentation = augmentation or Augmentation()
        self.optimization = optimization or Optimization()
        self.class_balance = class_balance
        self.model = model
        self.spec = spec or spec_of(model, _preprocessing_of(processing_class))
        self._term_sums: dict[str, Tensor] = {}
        self._term_count = 0
        self.objective.check()
        train_faces, eval_faces = self._faces(train_dataset), self._faces(eval_dataset)
        if isinstance(train_faces, FaceSet) and self.objective.needs_labels:
            train_faces = train_faces.trainable()
        if isinstance(train_faces, FaceSet) and not len(train_faces):
            raise MimicError("there are no images to train on")
        self.test_dataset = self._faces(test_dataset)
        for name in self.spec.unused:  # DDP refuses trainable weights that get no gradient
            model.get_parameter(name).requires_grad_(False)
        with torch.random.fork_rng([]):  # the Trainer seeds only later
            torch.manual_seed(args.seed)
            head = self.objective.projection_head(self.spec.feature_width(model))
        self._pass = TrainingPass(model, self.spec, head)
        with _without_stock_pushes(args):
            super().__init__(model, args, train_dataset=train_faces, eval_dataset=eval_faces, **kwargs)
        self.given_optimizer = bool(self.optimizer or kwargs.get("optimizer_cls_and_kwargs"))  # type: ignore[has-type]
        tune_convolutions(model, args.device, channels_last=not self.is_fsdp_enabled)  # FSDP needs contiguous weights
        tune_batch_norms(model, args.device)
        self._adopt(self._new_layout())
        self.objective.prepare(Setting(classes_of(model), args.device, self._pass.run_frozen))

    @property
    def preprocessing(self) -> Preprocessing:
        return self.spec.preprocessing

    @property
    def precision(self) -> str:
        mixed = {"bf16": "bfloat16", "fp16": "float16"}.get(self.accelerator.mixed_precision)
        return mixed or ("bfloat16" if self.layout.cpu_bf16 else "float32")

    def create_accelerator_and_postprocess(self) -> None:
        super().create_accelerator_and_postprocess()
        self.is_fsdp_enabled = set_up_sharding(self.accelerator, self.model, self.spec)

    def _faces(self, data: Any) -> Any:
        return as_faces(data, self.model, self.preprocessing.size, self.objective.needs_labels)

    def _new_layout(self) -> Layout:
        args = self.args
        in_bf16 = getattr(args, "cpu_bf16", False)
        if in_bf16 is None:
            in_bf16 = gains_from_cpu_bf16(self.model, self.spec)
        groups = self.optimization.groups(self.model, self.spec, args.learning_rate, args.weight_decay)
        return Layout(groups, cpu_bf16=in_bf16 and args.device.type == "cpu")

    def _stored_layout(self, checkpoint: Path) -> Layout:
        layout = Layout.load(checkpoint)
        if layout is None:
            return format_1.checkpoint_layout(self.model, self.layout.groups, self.optimization.name == "muon")
        if odd := layout.trained ^ self.layout.trained:
            raise MimicError(f"{checkpoint} is of another model or objective: only one of the two trains {min(odd)}")
        return replace(layout, cpu_bf16=layout.cpu_bf16 and self.layout.cpu_bf16)  # this machine may lack it

    def _adopt(self, layout: Layout) -> None:
        self.layout, self._pass.cpu_bf16 = layout, layout.cpu_bf16

    def _batch_size(self) -> int:
        return batch_size_for(None if self.layout.pads_batches else self.train_dataset, self.args)

    def _fit_memory(self) -> None:
        views = self.objective.most_views(self._batch_size() * self.augmentation.views)
        most = getattr(self.args, "views_per_pass", None) or self._pass.most_views
        if most is None:
            shards = self.args.world_size if self.is_fsdp_enabled else 1
            with self.accelerator.autocast():
                fitting = self._pass.views_that_fit(views, shards, self.args.device)
            # Sharded ranks must make the same number of passes.
            most = int(self.accelerator.gather(torch.tensor([fitting], device=self.args.device)).min())
        self._pass.most_views = most
        if most < views:
            logger.info("to fit the memory, each batch of %d views passes in pieces of up to %d", views, most)

    def train(self, resume_from_checkpoint: str | bool | None = None, **kwargs: Any) -> TrainOutput:
        """`resume_from_checkpoint=True` takes the last whole checkpoint, or starts afresh if there is none."""
        checkpoint = checkpoint_to_resume(Path(self.args.output_dir), resume_from_checkpoint)
        self.accelerator.wait_for_everyone()
        if resume_from_checkpoint is True and self.args.should_save:
            remove_broken_checkpoints(Path(self.args.output_dir))
        if checkpoint:
            self._adopt(self._stored_layout(checkpoint))
        self._fit_memory()
        set_seed(self.args.seed + self.args.process_index)  # or every rank would draw the same augmentation
        with _without_stock_pushes(self.args):
            return super().train(checkpoint and str(checkpoint), **kwargs)

    def get_train_dataloader(self) -> DataLoader[Any]:
        return training_loader(
            self.train_dataset, self.args, self._batch_size(), self.class_balance, lambda: self.state.global_step
        )

    def get_batch_samples(self, *args: Any, **kwargs: Any) -> tuple[list[Any], Any]:
        # Resumed from its last step, the Trainer would take one more.
        return (
            ([], None) if self.state.global_step >= self.state.max_steps else super().get_batch_samples(*args, **kwargs)
        )

    def create_optimizer(self, model: nn.Module | None = None) -> torch.optim.Optimizer:
        if self.optimizer is None:  # type: ignore[has-type]
            self.optimizer = self.optimization.build(
                self.model if model is None else model, self.layout.groups, self.args
            )
        return self.optimizer

    def compute_loss(self, model: nn.Module, inputs: dict[str, Tensor], *_: Any, **__: Any) -> Tensor:
        # Augmenting here, from the generator that checkpoints save, is what makes resuming exact.
        with torch.no_grad(), torch.autocast(self.args.device.type, enabled=False):
            batch = self._batch(*self.augmentation(inputs["images"], inputs["targets"], self.preprocessing.size))
        terms = self.objective(model, batch)
        for name, term in terms.items():
            self._term_sums[name] = self._term_sums.get(name, 0) + term.detach()
        self._term_count += 1
        return torch.stack(list(terms.values())).sum()

    def _batch(self, images: Tensor, targets: Tensor) -> Batch:
        progress = self.state.global_step / max(self.state.max_steps, 1)
        return Batch(standardise(images, self.preprocessing, self.spec.channels), images, targets, progress)

    def floating_point_ops(self, inputs: Any) -> int:
        return 0  # the Trainer's estimate is for text, and counts the weights anew at each step

    def _get_grad_norm(self, model: nn.Module, grad_norm: Tensor | None = None) -> Tensor | None:
        return grad_norm  # without clipping, the Trainer would pass over all gradients only to log their norm

    def _mean_terms(self) -> dict[str, float]:
        """Read the running loss terms. This waits for the device, so only logging and saving do it."""
        sums = self._term_sums.items()
        means = {name: self.accelerator.reduce(total, "mean").item() / self._term_count for name, total in sums}
        if not all(map(math.isfinite, means.values())):
            raise self._diverged("loss")
        return means

    def _diverged(self, what: str) -> MimicError:
        kept = checkpoints_in(Path(self.args.output_dir))
        advice = f"the last good checkpoint is {kept[-1]}" if kept else "no checkpoint was written yet"
        return MimicError(
            f"the {what} is not finite by step {self.state.global_step}; lower the learning rate ({advice})"
        )

    def log(self, logs: dict[str, float], start_time: float | None = None) -> None:
        terms = self._mean_terms()
        if "loss" in logs or "train_loss" in logs:
            logs = logs | (terms if len(terms) > 1 else {})
            self._term_sums, self._term_count = {}, 0
        super().log(logs, start_time)

    def _require_finite(self) -> None:
        self._mean_terms()
        shards = (weight.to_local() if hasattr(weight, "to_local") else weight for weight in self.model.parameters())
        broken = torch.stack([~shard.isfinite().all() for shard in shards]).sum()
        if self.accelerator.reduce(broken, "sum").item():
            raise self._diverged("model")

    def _save_checkpoint(self, model: nn.Module, trial: Any) -> None:
        self._require_finite()
        try:
            with writing(Path(self.args.output_dir) / f"checkpoint-{self.state.global_step}"):
                super()._save_checkpoint(model, trial)
        except MimicError:
            remove_broken_checkpoints(Path(self.args.output_dir))  # which frees a full disk again
            raise

    def _save_rng_state(self, output_dir: str) -> None:
        super()._save_rng_state(output_dir)
        self.accelerator.wait_for_everyone()  # the trainer state follows, and marks the checkpoint as whole

    def _plain_model(self) -> Any:
        return self.accelerator.unwrap_model(self.model, keep_torch_compile=False)

    def _whole_weights(self) -> dict[str, Tensor]:
        """Every rank must call this; only the first gets a sharded model's weights."""
        gathered = self.accelerator.get_state_dict(self.model)
        return {unwrapped(name): value.contiguous() for name, value in gathered.items()}

    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:
        """Save what `mimic-fer export` would: the form that `pipeline` loads, its record, card and ONNX file."""
        folder = Path(output_dir or self.args.output_dir)
        if _internal_call:
            self._save_for_resuming(folder)
            return
        save_in_full(self, folder)
        if self.args.push_to_hub:
            self.push_to_hub()

    def _save_for_resuming(self, checkpoint: Path) -> None:
        """Write a checkpoint's weights, without the pickled arguments: they can hold a Hub token."""
        weights = self._whole_weights()
        if self.args.should_save:
            # In the original format a ViT's layers are not restored by the Trainer on resuming; it only warns.
            with under_its_own_class(self._plain_model()) as model:
                model.save_pretrained(checkpoint, state_dict=weights, save_original_format=False, max_shard_size="50GB")
            self.layout.save(checkpoint)

    def publish_to(self, folder: Path, calibration: Calibration | None = None) -> None:
        self._require_finite()
        weights = {name: value for name, value in self._whole_weights().items() if not is_projection(name)}
        if self.args.should_save:
            with under_its_own_class(self._plain_model()) as model:
                save_published(model, self.spec, weights, folder, calibration)

    @torch.no_grad()
    def _forward_all(self, faces: FaceSet) -> Tensor:
        """Return the logits or, for an objective without labels, each batch's loss. Ranks share the batches."""
        model = self.model if self.is_fsdp_enabled else self._plain_model()  # no second compilation for evaluation
        model.eval()
        ranks, size, outputs = self.args.world_size, self.args.per_device_eval_batch_size, []
        size = min(size, self._pass.most_frozen_views or size)
        hidden = None if self.is_world_process_zero() else True  # None: shown on a terminal only
        for part in tqdm(faces.batches(size * ranks), "scoring", delay=2, disable=hidden, leave=False):
            own = part[np.resize(np.arange(len(part)), (ranks, math.ceil(len(part) / ranks)))[self.args.process_index]]
            images = plain_view(torch.from_numpy(own.images()), self.preprocessing, self.args.device)
            batch = self._batch(images, torch.from_numpy(own.votes).to(self.args.device))
            if self.objective.needs_labels:
                outputs.append(self.accelerator.gather(model(batch.pixel_values).logits.float())[: len(part)])
            else:
                loss = torch.stack(list(self.objective(model, batch).values())).sum()
                outputs.append(self.accelerator.reduce(loss, "mean").expand(len(part)))
        return torch.cat(outputs).cpu()

    def predict(self, test_dataset: Any, ignore_keys: Any = None, metric_key_prefix: str = "test") -> PredictionOutput:
        """Return the logits of every image, in order, with the metrics of those that have a label."""
        faces, started = self._faces(test_dataset), time.perf_counter()
        if len(faces) != len(test_dataset):  # the logits would not line up with the rows
            raise MimicError("{} cannot be used: {}".format(*faces.info["skipped"][0]))
        outputs = self._forward_all(faces)
        metrics: dict[str, float] = {}
        if not self.objective.needs_labels:
            metrics["loss"] = outputs.mean().item()
        elif (known := faces.labels >= 0).any():
            logits, labels = outputs[known], faces.labels[known]
            scores = summarise(logits.softmax(dim=1).nan_to_num().numpy(), labels)
            metrics = {name: scores[name] for name in ("accuracy", "mean_recall", "macro_f1", "ece")}
            metrics["loss"] = nn.functional.cross_entropy(logits, torch.from_numpy(labels)).item()
            if self.compute_metrics:
                metrics |= self.compute_metrics(EvalPrediction(logits.numpy(), labels))
        metrics["runtime"] = time.perf_counter() - started
        named = {f"{metric_key_prefix}_{name}": value for name, value in metrics.items()}
        return PredictionOutput(outputs.numpy(), faces.labels, named)

    def evaluate(
        self, eval_dataset: Any = None, ignore_keys: Any = None, metric_key_prefix: str = "eval"
    ) -> dict[str, float]:
        data = self.eval_dataset if eval_dataset is None else eval_dataset
        if data is None:
            raise MimicError("there is no eval_dataset to evaluate on")
        metrics = self.predict(self._faces(data), metric_key_prefix=metric_key_prefix).metrics
        self.log(metrics)
        self.control = self.callback_handler.on_evaluate(self.args, self.state, self.control, metrics)  # type: ignore[has-type]
        return metrics

    def push_to_hub(self, commit_message: str = "Upload model", token: str | None = None, **_: Any) -> str | None:
        """Upload what `mimic-fer push` would, in one commit. Public only if `hub_private_repo` is False."""
        repository = self.args.hub_model_id or Path(self.args.output_dir).absolute().name
        with tempfile.TemporaryDirectory() as folder:
            save_in_full(self, Path(folder), repository)
            if not self.is_world_process_zero():
                return None
            public = self.args.hub_private_repo is False
            return upload(Path(folder), repository, public, token or self.args.hub_token, commit_message)


def _preprocessing_of(processor: Any) -> Preprocessing | None:
    return processor if isinstance(processor, Preprocessing | None) else measured_preprocessing(processor)


@contextmanager
def _without_stock_pushes(args: TrainingArguments) -> Iterator[None]:
    """The Trainer would create a public repository and upload checkpoints, which hold pickles."""
    asked, args.push_to_hub = args.push_to_hub, False
    try:
        yield
    finally:
        args.push_to_hub = asked
