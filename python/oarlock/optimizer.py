"""Updating parameters from their gradients, with the arguments and results of paddle.optimizer."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from oarlock import _eager, _optimizer_state
from oarlock._error import Error
from oarlock._tensor import Tensor

__all__ = ["SGD", "AdamW", "Optimizer"]

# A number, or a scheduler, which is called for the rate of each step.
LearningRate = float | Callable[[], float]
# Tensors, or groups: dicts of "params", a factor "learning_rate", and other arguments to override.
Parameters = Iterable[Tensor] | Iterable[dict[str, Any]]
# Maps a list of parameters and their gradients to another, as Paddle's clipping classes do.
GradientClip = Callable[[list[tuple[Tensor, Tensor]]], list[tuple[Tensor, Tensor]]]

_SCHEDULER = "LR_Scheduler"


class _Group(NamedTuple):
    core: _eager.Optimizer
    parameters: list[Tensor]
    factor: float
    grad_clip: GradientClip | None
    settings: dict[str, Any]

    def step(self, learning_rate: float) -> None:
        self.core.set_lr(learning_rate * self.factor)
        if self.grad_clip is None:
            return self.core.step()
        pairs = [(p, p.grad) for p in self.parameters if not p.stop_gradient and p.grad is not None]
        clipped = {id(parameter): gradient for parameter, gradient in self.grad_clip(pairs)}
        return self.core.step_with([clipped.get(id(parameter)) for parameter in self.parameters])


class Optimizer:
    """What SGD and AdamW share."""

    def __init__(
        self,
        make: Callable[..., _eager.Optimizer],
        learning_rate: LearningRate,
        parameters: Parameters | None,
        **defaults: Any,
    ) -> None:
        if not isinstance(parameters, Iterable) or isinstance(parameters, Tensor):
            raise Error("parameters must be a list of tensors, or of groups of them")
        given: list[Any] = list(parameters)
        self._learning_rate = learning_rate
        self._groups = []
        for group in given if given and isinstance(given[0], dict) else [{"params": given}]:
            if "params" not in group or group.keys() - {"params", "learning_rate", *defaults}:
                raise Error(
                    f"a group has 'params', and may have {['learning_rate', *defaults]}; "
                    f"got {list(group)}"
                )
            settings = {"learning_rate": 1.0, **defaults, **group}
            params = settings.pop("params")
            tensors = [params] if isinstance(params, Tensor) else list(params)
            if not all(isinstance(tensor, Tensor) for tensor in tensors):
                raise Error("every parameter must be an oarlock.Tensor")
            factor, grad_clip = settings.pop("learning_rate"), settings.pop("grad_clip")
            settings["weight_decay"] = float(settings["weight_decay"] or 0)
            core = make(tensors, **settings)
            core.set_lr(self.get_lr() * factor)
            self._groups.append(_Group(core, tensors, factor, grad_clip, settings))

    def step(self) -> None:
        """Updates in place each parameter that needs a gradient and has one."""
        learning_rate = self.get_lr()
        for group in self._groups:
            group.step(learning_rate)

    def clear_grad(self, set_to_zero: bool = True) -> None:
        """Makes the gradients zeros, or else None."""
        for group in self._groups:
            group.core.clear_grad(set_to_zero)

    def get_lr(self) -> float:
        rate = self._learning_rate
        return float(rate() if callable(rate) else rate)

    def set_lr(self, value: float) -> None:
        if callable(self._learning_rate):
            raise Error("a scheduler sets the learning rate")
        for group in self._groups:
            group.core.set_lr(value * group.factor)
        self._learning_rate = value

    def state_dict(self) -> dict[str, Any]:
        """A copy of what resuming needs beside the parameters, as Paddle's optimisers give it.

        Parameters go by their `name`, or else their place. A scheduler's `state_dict` is included.
        """
        states = [state for group in self._groups for state in group.core.parameter_states()]
        stored = _optimizer_state.to_dict(self._entries(), states)
        if hasattr(self._learning_rate, "state_dict"):
            stored[_SCHEDULER] = self._learning_rate.state_dict()
        return stored

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Takes what `state_dict` gave, here or in Paddle, with tensors or arrays.

        A parameter that has no state there starts afresh. After an error nothing has changed.
        """
        if not isinstance(state_dict, Mapping):
            raise Error(f"expected a state dict, got {type(state_dict).__name__}")
        stored = dict(state_dict)
        schedule = stored.pop(_SCHEDULER, None)
        states = iter(_optimizer_state.from_dict(self._entries(), stored))
        if hasattr(self._learning_rate, "set_state_dict"):
            if schedule is None:
                raise Error(f"the state lacks {_SCHEDULER}, for the scheduler", "not_found")
            self._learning_rate.set_state_dict(schedule)
        for group in self._groups:
            group.core.set_parameter_states([next(states) for _ in group.parameters])

    def _entries(self) -> list[_optimizer_state.Entry]:
        entries: list[_optimizer_state.Entry] = []
        for group in self._groups:
            for parameter in group.parameters:
                name = parameter.name or f"param_{len(entries)}"
                entries.append(_optimizer_state.Entry(name, parameter, *self._kept(group.settings)))
        return entries

    def _kept(self, settings: Mapping[str, Any]) -> tuple[tuple[str, ...], tuple[float, ...]]:
        """Paddle's names for a group's moments, and the betas whose powers it stores."""
        return (), ()


class SGD(Optimizer):
    """Subtracts `learning_rate * (gradient + weight_decay * parameter)`."""

    def __init__(
        self,
        learning_rate: LearningRate = 0.001,
        parameters: Parameters | None = None,
        weight_decay: float | None = None,
        grad_clip: GradientClip | None = None,
        multi_precision: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(
            _eager.sgd,
            learning_rate,
            parameters,
            weight_decay=weight_decay,
            grad_clip=grad_clip,
            multi_precision=multi_precision,
        )


class AdamW(Optimizer):
    """Adam, with a weight decay apart from the gradient.

    Moments are never narrower than float32, and gradients are never sparse, so
    `use_lowprecision_moment` and `lazy_mode` change nothing.
    """

    def __init__(
        self,
        learning_rate: LearningRate = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        parameters: Parameters | None = None,
        weight_decay: float = 0.01,
        use_lowprecision_moment: bool = False,
        lr_ratio: Callable[[Tensor], float] | None = None,
        apply_decay_param_fun: Callable[[str], bool] | None = None,
        grad_clip: GradientClip | None = None,
        lazy_mode: bool = False,
        multi_precision: bool = False,
        amsgrad: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(
            _eager.adamw,
            learning_rate,
            parameters,
            beta1=beta1,
            beta2=beta2,
            epsilon=epsilon,
            weight_decay=weight_decay,
            lr_ratio=lr_ratio,
            apply_decay_param_fun=apply_decay_param_fun,
            grad_clip=grad_clip,
            multi_precision=multi_precision,
            amsgrad=amsgrad,
        )

    def _kept(self, settings: Mapping[str, Any]) -> tuple[tuple[str, ...], tuple[float, ...]]:
        largest = ("moment2_max",) if settings["amsgrad"] else ()
        return ("moment1", "moment2", *largest), (settings["beta1"], settings["beta2"])
