"""What the torch learners and beliefs share."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from .component import State
from .extras import needs_rl

with needs_rl("A neural learner or belief"):
    import torch
    from torch import nn


@contextmanager
def isolated(rng: np.random.Generator) -> Iterator[None]:
    """Run torch on one thread and on a seed from `rng`, and then put both settings back.

    The networks are too small to gain from threads, and sums would depend on how many there are.
    """
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(int(rng.integers(2**63)))
            yield
    finally:
        torch.set_num_threads(threads)


def tensor(values: np.ndarray) -> torch.Tensor:
    """Copy an array into a float32 tensor."""
    return torch.from_numpy(np.array(values, np.float32))


def adam(network: nn.Module, learning_rate: float) -> torch.optim.Optimizer:
    """Return the optimiser that all the networks use."""
    return torch.optim.Adam(network.parameters(), lr=learning_rate, fused=True)


def weights_of(network: nn.Module) -> State:
    """Return a network's weights as arrays."""
    return {name: values.numpy() for name, values in network.state_dict().items()}


def load_weights(network: nn.Module, state: State) -> None:
    """Invert `weights_of`."""
    network.load_state_dict({name: torch.tensor(values) for name, values in state.items()})


def descend(optimiser: torch.optim.Optimizer, loss: torch.Tensor) -> None:
    """Take one step down the gradient of `loss`."""
    for parameter in optimiser.param_groups[0]["params"]:
        parameter.grad = None
    loss.backward()
    optimiser.step()
