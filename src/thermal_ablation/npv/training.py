"""Training one network. It is never handed a test subject."""

import math
import threading
import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from monai.losses import DiceLoss
from torch.nn import functional

from thermal_ablation.errors import InputError
from thermal_ablation.npv.calibration import calibrate
from thermal_ablation.npv.deformations import fit_modes
from thermal_ablation.npv.device import best_device, fast_dtype, is_out_of_gpu_memory, mixed_precision
from thermal_ablation.npv.inference import predict_logits
from thermal_ablation.npv.networks import build_network, load_weights, weights_of
from thermal_ablation.npv.patches import Batch, PatchSource, draw_batch
from thermal_ablation.npv.preparation import Subject
from thermal_ablation.npv.settings import TrainingSettings
from thermal_ablation.npv.state import Arrays, Epoch, TrainingState
from thermal_ablation.npv.stopping import epochs_since_best, should_stop

_TORCH_GENERATOR = threading.Lock()


def advance(
    state: TrainingState,
    training: Sequence[Subject],
    validation: Sequence[Subject],
    settings: TrainingSettings,
    fold: int = 0,
    seconds: float = math.inf,
) -> TrainingState:
    """Train on from `state` for about `seconds`, and at least one epoch.

    Each epoch is seeded by its number, so on a CPU the result does not depend on where training paused.
    """
    with _TORCH_GENERATOR, torch.random.fork_rng(devices=[]):
        try:
            trainer = Trainer(state, training, validation, settings, fold)
            deadline = time.monotonic() + seconds
            while not trainer.run_epoch() and time.monotonic() < deadline:
                pass
        except RuntimeError as error:
            if not is_out_of_gpu_memory(error):
                raise
            raise InputError("The GPU has too little memory. Lower --batch-size or --patch-voxels.") from error
        return trainer.snapshot()


class Trainer:
    def __init__(
        self,
        state: TrainingState,
        training: Sequence[Subject],
        validation: Sequence[Subject],
        settings: TrainingSettings,
        fold: int,
    ) -> None:
        self._state, self._settings, self._fold = state, settings, fold
        self._device = device = best_device()
        torch.backends.cudnn.benchmark = True  # Patches all have one size, so the search for kernels pays.
        self._seed(0)
        self._network = build_network(settings).to(device)
        if state.weights:
            load_weights(self._network, state.weights)
        self._optimizer = torch.optim.AdamW(
            self._network.parameters(), settings.peak_learning_rate, weight_decay=settings.weight_decay, fused=True
        )
        self._load_optimizer(state.optimizer)
        self._scaler = torch.GradScaler(device.type, state.loss_scale, enabled=fast_dtype(device) == torch.float16)
        self._dice_loss = DiceLoss(batch=True, smooth_nr=1.0, smooth_dr=1.0)
        self._training = [PatchSource(subject, settings, device) for subject in training]
        self._validation = [PatchSource(subject, settings, device) for subject in validation]
        fields_mm = [field for subject in training for field in subject.deformations_mm]
        self._modes = fit_modes(fields_mm, settings.pca_components) if settings.augmentation == "all" else None

    def run_epoch(self) -> bool:
        """Whether training is over."""
        settings, state = self._settings, self._state
        if state.stopped_after is None:
            self._run_validated_epoch()
        else:
            done = len(state.history) - state.stopped_after
            shares = 1 - np.array([done, done + 1]) / settings.final_epochs
            epoch = Epoch(*self._fit(self._training + self._validation, *shares))
            self._state = replace(state, history=(*state.history, epoch))
        if self._state.stopped_after == len(self._state.history) - settings.final_epochs:
            threshold, sharpness = self._calibration()
            self._state = replace(self._state, threshold=threshold, sharpness=sharpness)
        return self._state.finished

    def snapshot(self) -> TrainingState:
        moments = {} if self._state.finished else self._optimizer.state_dict()["state"]
        return replace(
            self._state,
            weights=weights_of(self._network),
            optimizer={
                f"{index}.{name}": np.array(tensor.numpy(force=True), order="C")
                for index, tensors in moments.items()
                for name, tensor in tensors.items()
            },
            loss_scale=self._scaler.get_scale() if self._scaler.is_enabled() else self._state.loss_scale,
            explained_variance=tuple(self._modes.explained.tolist()) if self._modes else (),
        )

    def step(self, sources: Sequence[PatchSource], random: np.random.Generator) -> torch.Tensor:
        """One update on a patch of each source. Gives the loss and the accuracy."""
        batch = draw_batch(sources, self._settings, random, self._modes)
        with mixed_precision(self._device):
            logits = self._network(batch.channels)
        loss, accuracy = self._loss_and_accuracy(logits.float(), batch)
        self._optimizer.zero_grad()
        self._scaler.scale(loss).backward()
        self._scaler.step(self._optimizer)
        self._scaler.update()
        return torch.stack([loss.detach(), accuracy])

    def _run_validated_epoch(self) -> None:
        state, settings = self._state, self._settings
        history = (*state.history, Epoch(*self._fit(self._training, 1.0, 1.0), *self._validate()))
        state = replace(state, history=history)
        if settings.stopping == "dice" and epochs_since_best(history) == 0:
            state = replace(state, best_weights=weights_of(self._network))
        if should_stop(history, settings):
            if state.best_weights:
                load_weights(self._network, state.best_weights)
            state = replace(state, stopped_after=len(history), best_weights={})
        self._state = state

    def _fit(self, sources: list[PatchSource], first_rate: float, last_rate: float) -> tuple[float, float]:
        settings = self._settings
        random = self._seed(len(self._state.history) + 1)
        steps = settings.steps_per_epoch or math.ceil(len(sources) / settings.batch_size)
        rounds = math.ceil(steps * settings.batch_size / len(sources))
        order = np.concatenate([random.permutation(len(sources)) for _ in range(rounds)])
        self._network.train()
        figures = []
        for step, rate in enumerate(np.linspace(first_rate, last_rate, steps, endpoint=False).tolist()):
            self._optimizer.param_groups[0]["lr"] = settings.peak_learning_rate * rate
            chosen = order[step * settings.batch_size :][: settings.batch_size]
            figures.append(self.step([sources[index] for index in chosen], random))
        loss, accuracy = torch.stack(figures).mean(dim=0).tolist()
        if not math.isfinite(loss):
            raise InputError("Training diverged: its loss is not a number. Lower --learning-rate.")
        return loss, accuracy

    def _validate(self) -> tuple[float, float, float]:
        figures = []
        for source in self._validation:
            logits, whole = self._whole_case(source)
            # Soft Dice still tells epochs apart while no voxel passes the threshold.
            dice = 1 - self._dice_loss(logits.sigmoid() * whole.weights, whole.labels)
            figures.append(torch.stack([*self._loss_and_accuracy(logits, whole), dice]))
        loss, accuracy, dice = torch.stack(figures).mean(dim=0).tolist()
        return loss, accuracy, dice

    def _calibration(self) -> tuple[float, float]:
        if self._settings.threshold:
            return self._settings.threshold, 1.0
        cases = map(self._whole_case, self._training + self._validation)
        return calibrate([(logits[whole.weights > 0], whole.labels[whole.weights > 0]) for logits, whole in cases])

    def _whole_case(self, source: PatchSource) -> tuple[torch.Tensor, Batch]:
        logits = predict_logits(self._network.eval(), source.channels, self._settings)
        return logits[None, None], Batch(source.channels, *source.targets.split(1, dim=1))

    def _loss_and_accuracy(self, logits: torch.Tensor, batch: Batch) -> tuple[torch.Tensor, torch.Tensor]:
        voxels = batch.weights.sum().clamp(min=1)
        loss = (
            functional.binary_cross_entropy_with_logits(logits, batch.labels, batch.weights, reduction="sum") / voxels
        )
        if self._settings.loss == "dice_bce":
            loss = loss + self._dice_loss(logits.sigmoid() * batch.weights, batch.labels * batch.weights)
        return loss, (((logits >= 0) == (batch.labels >= 0.5)) * batch.weights).sum() / voxels

    def _seed(self, epoch: int) -> np.random.Generator:
        random = np.random.default_rng([self._settings.seed, self._fold, epoch])
        torch.manual_seed(int(random.integers(2**63)))
        return random

    def _load_optimizer(self, arrays: Arrays) -> None:
        parameters = list(self._network.parameters())
        for key, array in arrays.items():
            index, name = key.split(".")
            parameter, values = parameters[int(index)], torch.tensor(array, device=self._device)
            # Fused Adam walks memory in order, so a moment must have its parameter's layout.
            moment = values if name == "step" else torch.empty_like(parameter).copy_(values)
            self._optimizer.state[parameter][name] = moment
