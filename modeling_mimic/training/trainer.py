"""The one trainer. It takes an objective and never asks which model it holds."""

import math
import shutil
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader
from tqdm import tqdm
from transformers import Trainer, TrainingArguments, set_seed
from transformers.trainer_utils import EvalPrediction, PredictionOutput, TrainOutput

from ..data.face_set import FaceSet
from ..errors import MimicError
from ..evaluation.metrics import summarise
from ..hub.repository import upload
from ..models.saving import save_published
from .checkpoints import checkpoints_in, is_complete
from .config import MSCLConfig
from .inputs.augmentation import Augmentation
from .inputs.batches import training_loader
from .inputs.pixels import plain_view, standardise
from .inputs.user_data import as_faces, preprocessing_for
from .objectives import MSCL, Batch, Objective
from .optim.optimization import Optimization


class MSCLTrainer(Trainer):
    """A `transformers.Trainer` that decodes images once and augments whole batches on the device.

    The data sets are `datasets.Dataset`s with an image column, a `label` column and, for soft labels, `votes`.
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
        self.preprocessing = preprocessing_for(model, processing_class)
        self._channels = getattr(model.config, "num_channels", 1)
        self._term_sums: dict[str, Tensor] = {}
        self._term_count = 0
        self.model = model
        train_faces, eval_faces = self._faces(train_dataset), self._faces(eval_dataset)
        if isinstance(train_faces, FaceSet) and self.objective.needs_labels:
            train_faces = train_faces.trainable()
        if isinstance(train_faces, FaceSet) and not len(train_faces):
            raise MimicError("there are no images to train on")
        self.objective.prepare(model, args.device)
        super().__init__(model, args, train_dataset=train_faces, eval_dataset=eval_faces, **kwargs)
        if not self.is_fsdp_enabled:  # it shards contiguous weights only
            model.to(memory_format=torch.channels_last)

    def _faces(self, data: Any) -> Any:
        return as_faces(data, self.model, self.preprocessing.size, self.objective.needs_labels)

    def train(self, resume_from_checkpoint: str | bool | None = None, **kwargs: Any) -> TrainOutput:
        """`resume_from_checkpoint=True` takes the last whole checkpoint, or starts afresh if there is none."""
        found = checkpoints_in(Path(self.args.output_dir))
        whole = [checkpoint for checkpoint in found if is_complete(checkpoint)]
        self.accelerator.wait_for_everyone()
        if resume_from_checkpoint is True:
            resume_from_checkpoint = str(whole[-1]) if whole else None
            for broken in set(found) - set(whole) if self.args.should_save else ():
                shutil.rmtree(broken)
        elif resume_from_checkpoint and not is_complete(Path(resume_from_checkpoint)):
            raise MimicError(f"{resume_from_checkpoint} is not a whole checkpoint")
        elif not resume_from_checkpoint and found:
            raise MimicError(f"{self.args.output_dir} holds another run; resume it, or choose another output_dir")
        set_seed(self.args.seed + self.args.process_index)  # or every rank would draw the same augmentation
        return super().train(resume_from_checkpoint, **kwargs)

    def get_train_dataloader(self) -> DataLoader[Any]:
        return training_loader(self.train_dataset, self.args, self.class_balance, lambda: self.state.global_step)

    def get_batch_samples(self, *args: Any, **kwargs: Any) -> tuple[list[Any], Any]:
        # Resumed from its last step, the Trainer would take one more.
        return (
            ([], None) if self.state.global_step >= self.state.max_steps else super().get_batch_samples(*args, **kwargs)
        )

    def create_optimizer(self, model: nn.Module | None = None) -> torch.optim.Optimizer:
        if self.optimizer is None:  # type: ignore[has-type]
            self.optimizer = self.optimization.build(self.model if model is None else model, self.args)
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
        return Batch(standardise(images, self.preprocessing, self._channels), images, targets)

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
        super()._save_checkpoint(model, trial)

    def _save_rng_state(self, output_dir: str) -> None:
        super()._save_rng_state(output_dir)
        self.accelerator.wait_for_everyone()  # the trainer state follows, and marks the checkpoint as whole

    def _save(self, output_dir: str, state_dict: dict[str, Tensor] | None = None) -> None:
        """Write a checkpoint's weights, without the pickled arguments: they can hold a Hub token."""
        if self.args.should_save:
            weights = {
                name: value.contiguous() for name, value in (state_dict or self._plain_model().state_dict()).items()
            }
            # In the original format a ViT's layers are not restored by the Trainer on resuming; it only warns.
            self._plain_model().save_pretrained(output_dir, state_dict=weights, save_original_format=False)

    def _plain_model(self) -> Any:
        return self.accelerator.unwrap_model(self.model, keep_torch_compile=False)

    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:
        """Save the model in the form that `pipeline` loads without this package."""
        if _internal_call:
            return super().save_model(output_dir, _internal_call)
        self._publish_to(Path(output_dir or self.args.output_dir))
        if self.args.push_to_hub:
            self.push_to_hub()

    def _publish_to(self, folder: Path) -> None:
        self._require_finite()
        gathered = self.accelerator.get_state_dict(self.model)
        if self.args.should_save:
            weights = {name.replace("_orig_mod.", ""): value for name, value in gathered.items()}
            save_published(self._plain_model(), weights, self.preprocessing, folder)

    @torch.no_grad()
    def _forward_all(self, faces: FaceSet) -> Tensor:
        """Return the logits or, for an objective without labels, each batch's loss. Ranks share the batches."""
        model = self.model if self.is_fsdp_enabled else self._plain_model()  # no second compilation for evaluation
        model.eval()
        ranks, size, outputs = self.args.world_size, self.args.per_device_eval_batch_size, []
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

    def init_hf_repo(self, token: str | None = None) -> None:
        """Leave the repository to `push_to_hub`; the Trainer would create a public one."""

    def _push_from_checkpoint(self, checkpoint_folder: str) -> None:
        """Checkpoints hold pickles, so they stay local."""

    def _finish_current_push(self) -> None:
        """Our pushes block, so none is ever in flight."""

    def push_to_hub(self, commit_message: str = "Upload model", token: str | None = None, **_: Any) -> str | None:
        """Upload weights, config and processor in one commit. Public only if `hub_private_repo` is False."""
        with tempfile.TemporaryDirectory() as folder:
            self._publish_to(Path(folder))
            if not self.is_world_process_zero():
                return None
            repository = self.args.hub_model_id or Path(self.args.output_dir).absolute().name
            public = self.args.hub_private_repo is False
            return upload(Path(folder), repository, public, token or self.args.hub_token, commit_message)
