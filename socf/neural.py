"""What the torch learners and beliefs share."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from .extras import needs_rl
from .model.component import State

with needs_rl("A neural learner or belief"):
    import torch
    from torch import nn
    from torch.optim.adam import adam


_DRAWS = frozenset(
    [
        *(torch.rand, torch.randn, torch.randint, torch.randperm),
        *(torch.normal, torch.bernoulli, torch.multinomial),
        *(torch.Tensor.uniform_, torch.Tensor.normal_, torch.Tensor.bernoulli_),
        *(torch.Tensor.random_, torch.Tensor.exponential_),
    ]
)
_lock = threading.Lock()
_thread_counts: list[int] = []  # one for each run in progress: the user's own setting


@contextmanager
def prepared() -> Iterator[None]:
    """Run torch on one thread and with gradients, whatever the caller has set, and then undo that.

    The networks are too small to gain from threads, and sums would depend on how many there are.
    """
    with _lock:
        # While another run is in progress, torch reports that run's setting.
        threads = [*_thread_counts, torch.get_num_threads()][0]
        _thread_counts.append(threads)
        torch.set_num_threads(1)
    try:
        with torch.inference_mode(False), torch.enable_grad(), torch.autocast("cpu", enabled=False):
            yield
    finally:
        with _lock:
            torch.set_num_threads(_thread_counts.pop())


class _OwnGenerator(torch.overrides.TorchFunctionMode):
    """Makes this thread's random draws from a generator of its own, and new weights float32."""

    def __init__(self, seed: int) -> None:
        super().__init__()
        self._generator = torch.Generator().manual_seed(seed)

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: tuple = (), kwargs: Any = None
    ) -> Any:
        options = dict(kwargs or {})
        if (function in _DRAWS or "generator" in options) and options.get("generator") is None:
            options["generator"] = self._generator
        if function in (torch.empty, torch.rand, torch.randn) and options.get("dtype") is None:
            options["dtype"] = torch.float32
        return function(*args, **options)


@contextmanager
def building(rng: np.random.Generator) -> Iterator[None]:
    """Initialise networks from `rng`, and not from torch's generator, which all threads share."""
    with torch.inference_mode(False), _OwnGenerator(int(rng.integers(2**63))):
        yield


def tensor(values: np.ndarray) -> torch.Tensor:
    """Copy an array into a float32 tensor."""
    return torch.from_numpy(np.array(values, np.float32))


class Adam:
    """Torch's fused Adam, without `torch.optim.Adam`'s bookkeeping, which outweighs a tiny step."""

    def __init__(self, network: nn.Module, learning_rate: float) -> None:
        self._learning_rate = learning_rate
        self._parameters: list[torch.Tensor] = [p for p in network.parameters() if p.requires_grad]
        self._means = [torch.zeros_like(p) for p in self._parameters]
        self._squares = [torch.zeros_like(p) for p in self._parameters]
        self._steps = [torch.zeros((), dtype=torch.float32) for _ in self._parameters]

    def descend(self, loss: torch.Tensor) -> None:
        """Take one step down the gradient of `loss`."""
        slopes = torch.autograd.grad(loss, self._parameters, materialize_grads=True)
        with torch.no_grad():
            adam(
                self._parameters,
                [slope.contiguous() for slope in slopes],
                self._means,
                self._squares,
                [],
                self._steps,
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=self._learning_rate,
                weight_decay=0.0,
                eps=1e-8,
                maximize=False,
            )

    def grow(self) -> None:
        """Follow parameters that have gained rows, as if those had never had a gradient."""
        for averages in (self._means, self._squares):
            for place, (old, weights) in enumerate(zip(averages, self._parameters, strict=True)):
                averages[place] = torch.cat([old, torch.zeros_like(weights.data[len(old) :])])

    def state(self) -> State:
        """Return the moving averages and the step counts."""
        tensors = *self._means, *self._squares, *self._steps
        return {str(number): values.numpy() for number, values in enumerate(tensors)}

    def restore(self, state: State) -> None:
        """Invert `state`."""
        for name, values in self.state().items():
            values[...] = state[name]


def weights_of(network: nn.Module) -> State:
    """Return a network's weights as arrays."""
    return {name: values.numpy() for name, values in network.state_dict().items()}


def load_weights(network: nn.Module, state: State) -> None:
    """Invert `weights_of`."""
    network.load_state_dict({name: torch.tensor(values) for name, values in state.items()})
