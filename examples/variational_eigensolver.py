"""Find the ground energy of a chain of spins with a simulated quantum circuit.

    python examples/variational_eigensolver.py --spins 4 --field 1.0

The Hamiltonian is the transverse-field Ising model. L-BFGS tunes the circuit's angles, and the
result is compared with the lowest eigenvalue of the whole matrix.
"""

from __future__ import annotations

import argparse
import functools

import tinytensor as torch
from tinytensor import Tensor
from tinytensor.contrib.quantum import apply_gate, pauli_expectation

PAULI = {"I": [[1, 0], [0, 1]], "X": [[0, 1], [1, 0]], "Z": [[1, 0], [0, -1]]}
CNOT = torch.eye(4, dtype=torch.float64)[[0, 1, 3, 2]]


def ising_chain(spins: int, field: float) -> dict[str, float]:
    """The coefficient of each Pauli word."""
    bonds = {("I" * spin + "ZZ").ljust(spins, "I"): -1.0 for spin in range(spins - 1)}
    return bonds | {("I" * spin + "X").ljust(spins, "I"): -field for spin in range(spins)}


def exact_ground_energy(hamiltonian: dict[str, float]) -> float:
    matrix = sum(
        weight * functools.reduce(torch.kron, [torch.tensor(PAULI[x]).double() for x in word])
        for word, weight in hamiltonian.items()
    )
    return torch.linalg.eigvalsh(matrix)[0].item()


def circuit(angles: Tensor) -> Tensor:
    """From all zeros: layers of rotations about Y, with a ladder of CNOTs between them."""
    layers, spins = angles.shape
    cos, sin = (angles / 2).cos(), (angles / 2).sin()
    rotations = torch.stack([cos, -sin, sin, cos], -1).view(layers, spins, 2, 2)
    state = (torch.arange(2**spins) == 0).double()
    for layer, gates in enumerate(rotations):
        for wire in range(spins - 1 if layer else 0):
            state = apply_gate(state, CNOT, (wire, wire + 1))
        for wire, gate in enumerate(gates):
            state = apply_gate(state, gate, wire)
    return state


def main(words: list[str] | None = None) -> tuple[float, float]:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--spins", type=int, default=4, choices=range(2, 11))
    parser.add_argument("--field", type=float, default=1.0)
    parser.add_argument("--layers", type=int, default=6, choices=range(1, 65), metavar="1..64")
    options = parser.parse_args(words)

    torch.manual_seed(0)
    hamiltonian = ising_chain(options.spins, options.field)
    angles = torch.randn(options.layers, options.spins, dtype=torch.float64, requires_grad=True)
    optimizer = torch.optim.LBFGS(
        [angles], max_iter=500, tolerance_change=1e-13, line_search_fn="strong_wolfe"
    )

    def energy() -> Tensor:
        optimizer.zero_grad()
        state = circuit(angles)
        total = sum(weight * pauli_expectation(state, word) for word, weight in hamiltonian.items())
        total.backward()
        return total

    print(f"at the start: {optimizer.step(energy).item():.9f}")
    found, exact = energy().item(), exact_ground_energy(hamiltonian)
    print(f"optimised:    {found:.9f}\nexact:        {exact:.9f}")
    return found, exact


if __name__ == "__main__":
    main()
