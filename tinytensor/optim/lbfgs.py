"""Limited-memory BFGS (Nocedal and Wright, section 7.2)."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.autograd import enable_grad, no_grad
from tinytensor.optim._line_search import Point, strong_wolfe
from tinytensor.optim._stepping import State, check_not_negative
from tinytensor.optim.optimizer import Optimizer, ParamsT

__all__ = ["LBFGS"]


def _as_real(tensor: Tensor) -> Tensor:
    return tinytensor.view_as_real(tensor) if tensor.is_complex() else tensor


def _remember(state: State, grad: Tensor, history_size: int) -> None:
    """Note how the last move changed the gradient, if that shows the loss to curve upwards."""
    change, move = grad - state["prev_flat_grad"], state["d"] * state["t"]
    curvature = change.dot(move)
    if curvature > 1e-10:
        for name, item in (("old_dirs", change), ("old_stps", move), ("ro", 1 / curvature)):
            state[name] = [*state[name], item][-history_size:]
        state["H_diag"] = curvature / change.dot(change)


def _direction(state: State, grad: Tensor, history_size: int) -> Tensor:
    """The estimate of the inverse Hessian times `-grad`, by the two-loop recursion."""
    history = list(zip(state["old_dirs"], state["old_stps"], state["ro"], strict=True))
    weights: list[Any] = [None] * max(history_size, len(history))
    result = -grad
    for place, (change, move, rho) in reversed(list(enumerate(history))):
        weights[place] = move.dot(result) * rho
        result.sub_(change, alpha=weights[place].item())
    result *= state["H_diag"]
    for (change, move, rho), weight in zip(history, weights, strict=False):
        result.add_(move, alpha=(weight - change.dot(result) * rho).item())
    state["al"] = weights
    return result


class LBFGS(Optimizer):
    """A quasi-Newton method for smooth losses over a whole data set. It takes one group.

    Each `step` makes up to `max_iter` moves and calls its closure about `max_eval` times at most.
    It ends early if the gradient is within `tolerance_grad` of 0, or the loss or the parameters
    change by less than `tolerance_change`. The last `history_size` moves estimate the curvature.
    `line_search_fn="strong_wolfe"` searches for the length of each move, starting from `lr`.
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1,
        max_iter: int = 20,
        max_eval: int | None = None,
        tolerance_grad: float = 1e-7,
        tolerance_change: float = 1e-9,
        history_size: int = 100,
        line_search_fn: str | None = None,
    ) -> None:
        check_not_negative(self, lr=lr)
        settings: State = dict(lr=lr, max_iter=max_iter)
        settings.update(max_eval=max_iter * 5 // 4 if max_eval is None else max_eval)
        settings.update(tolerance_grad=tolerance_grad, tolerance_change=tolerance_change)
        settings.update(history_size=history_size, line_search_fn=line_search_fn)
        super().__init__(params, settings)
        self._only_group()

    def _only_group(self) -> State:
        if len(self.param_groups) != 1:
            raise ValueError(f"LBFGS: takes one group of parameters, got {len(self.param_groups)}")
        return self.param_groups[0]

    @property
    def _params(self) -> list[Tensor]:
        return self.param_groups[0]["params"]

    def _gather_flat_grad(self) -> Tensor:
        grads = (tinytensor.zeros_like(p) if p.grad is None else p.grad for p in self._params)
        return tinytensor.cat([_as_real(grad.to_dense()).reshape(-1) for grad in grads])

    def _add_grad(self, length: float, direction: Tensor) -> None:
        targets = [_as_real(parameter) for parameter in self._params]
        parts = direction.split([target.numel() for target in targets])
        for target, part in zip(targets, parts, strict=True):
            target.add_(part.view(target.shape), alpha=length)

    def _search(
        self, evaluate: Callable[[], Any], direction: Tensor, origin: Point, guess: float, left: int
    ) -> Point:
        """Search along `direction`, and leave the parameters where they were."""
        starts = [parameter.clone() for parameter in self._params]

        def probe(length: float) -> Point:
            self._add_grad(length, direction)
            loss, grad = float(evaluate()), self._gather_flat_grad()
            for parameter, start in zip(self._params, starts, strict=True):
                parameter.copy_(start)
            return Point(length, loss, grad.dot(direction).item(), grad)

        return strong_wolfe(probe, origin, guess, 1e-9 / direction.abs().max().item(), left)

    @no_grad()
    def step(self, closure: Callable[[], Any]) -> Any:  # type: ignore[override]
        """`closure` clears the gradients and computes them anew. Returns the first loss it gave."""
        group, state = self._only_group(), self.state[self._params[0]]
        if group["line_search_fn"] not in (None, "strong_wolfe"):
            raise RuntimeError("LBFGS: line_search_fn must be None or 'strong_wolfe'")
        state.setdefault("func_evals", 0)
        state.setdefault("n_iter", 0)
        last_evaluation, tiny = state["func_evals"] + group["max_eval"], group["tolerance_change"]

        def evaluate() -> Any:
            state["func_evals"] += 1
            with enable_grad():
                return closure()

        first_loss = evaluate()
        loss, grad = float(first_loss), self._gather_flat_grad()
        for moves_left in reversed(range(group["max_iter"])):
            if grad.abs().max() <= group["tolerance_grad"]:
                break
            state["n_iter"] += 1
            length = float(group["lr"])
            if state["n_iter"] == 1:  # nothing is known of the curvature, so tread carefully
                state.update(old_dirs=[], old_stps=[], ro=[], H_diag=1)
                direction, length = -grad, length / max(1, grad.abs().sum().item())
            else:
                _remember(state, grad, group["history_size"])
                direction = _direction(state, grad, group["history_size"])
            state.update(d=direction, t=length, prev_flat_grad=grad, prev_loss=loss)
            origin = Point(0, loss, grad.dot(direction).item(), grad)
            if origin.slope > -tiny:
                break
            if group["line_search_fn"]:
                left = last_evaluation - state["func_evals"]
                state["t"], loss, _, grad = self._search(evaluate, direction, origin, length, left)
            self._add_grad(state["t"], direction)
            if moves_left and not group["line_search_fn"]:
                loss, grad = float(evaluate()), self._gather_flat_grad()
            stalled = abs(loss - origin.loss) < tiny or direction.abs().max() * state["t"] <= tiny
            if stalled or state["func_evals"] >= last_evaluation:
                break
        return first_loss
