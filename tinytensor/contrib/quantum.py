"""State-vector simulation of quantum circuits, with gradients.

A state of n qubits is a tensor (..., 2**n) of amplitudes, whose leading dimensions are a batch.
Wire 0 is the most significant bit of an amplitude's index, as in PennyLane and Cirq. States may be
real or complex, and nothing here normalises them.
"""

from __future__ import annotations

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.operators._operands import conjugate, is_inexact
from tinytensor.operators._shapes import common_shape
from tinytensor.operators.declare import HIDDEN, Ints, composite

__all__ = ["apply_gate", "marginal_probs", "pauli_expectation", "state_probs"]


def _count_qubits(name: str, state: Tensor) -> int:
    if not is_inexact(state.dtype):
        raise TypeError(f"{name}: a state must be floating-point or complex, got {state.dtype}")
    if state.ndim == 0 or state.size(-1).bit_count() != 1:
        raise ValueError(f"{name}: a state has shape (..., 2**qubits), got {tuple(state.shape)}")
    return state.size(-1).bit_length() - 1


def _wire_dims(name: str, wires: Ints, qubits: int) -> list[int]:
    """The dimension of each wire in `_by_qubit`, counted from the end."""
    if not all(0 <= wire < qubits for wire in wires):
        raise IndexError(f"{name}: wires {tuple(wires)} are out of range for {qubits} qubits")
    if len(set(wires)) != len(wires):
        raise ValueError(f"{name}: wires {tuple(wires)} name one qubit twice")
    return [wire - qubits for wire in wires]


def _by_qubit(state: Tensor, qubits: int) -> Tensor:
    return state.reshape((*state.shape[:-1], *[2] * qubits))


def _wires_first(state: Tensor, qubits: int, dims: list[int]) -> Tensor:
    """As matrices, with a row for each value of the wires' bits."""
    moved = _by_qubit(state, qubits).movedim(dims, list(range(-qubits, len(dims) - qubits)))
    return moved.reshape(*state.shape[:-1], 2 ** len(dims), 2 ** (qubits - len(dims)))


@composite(HIDDEN)
def apply_gate(state: Tensor, mat: Tensor, wires: Ints) -> Tensor:
    """The state after the gate `mat`, (..., 2**k, 2**k), has acted on k `wires`.

    The first of the wires is the most significant bit of the matrix's indices, so a CNOT takes
    `(control, target)`. A batch of gates broadcasts with a batch of states.
    """
    qubits = _count_qubits("apply_gate", state)
    dims, size = _wire_dims("apply_gate", wires, qubits), 2 ** len(wires)
    if mat.shape[-2:] != (size, size):
        raise ValueError(
            f"apply_gate: {len(wires)} wires need a {size} x {size} gate, got {tuple(mat.shape)}"
        )
    batch = common_shape("apply_gate", [state.shape[:-1], mat.shape[:-2]])
    dtype = tinytensor.promote_types(state.dtype, mat.dtype)
    result = mat.to(dtype) @ _wires_first(state.to(dtype), qubits, dims)
    result = result.reshape((*batch, *[2] * qubits))
    return result.movedim(list(range(-qubits, len(dims) - qubits)), dims).reshape(*batch, 2**qubits)


@composite(HIDDEN)
def state_probs(state: Tensor) -> Tensor:
    """The probability of each basis state: the squared magnitude of its amplitude."""
    _count_qubits("state_probs", state)
    return state.real.square() + state.imag.square() if state.is_complex() else state.square()


@composite(HIDDEN)
def marginal_probs(state: Tensor, wires: Ints) -> Tensor:
    """The probabilities, (..., 2**k), of measuring k `wires`. The first is the highest bit."""
    qubits = _count_qubits("marginal_probs", state)
    dims = _wire_dims("marginal_probs", wires, qubits)
    return _wires_first(state_probs(state), qubits, dims).sum(-1)


@composite(HIDDEN)
def pauli_expectation(state: Tensor, word: str) -> Tensor:
    """The real number <state| P |state>, for a `word` such as "XIZY" with a letter for each wire.

    It takes a few passes over the state, however many letters are not "I".
    """
    qubits = _count_qubits("pauli_expectation", state)
    if not isinstance(word, str):
        raise TypeError(f"pauli_expectation: 'word' must be a string, got {type(word).__name__}")
    if len(word) != qubits or not set(word) <= set("IXYZ"):
        raise ValueError(f"pauli_expectation: needs {qubits} letters out of IXYZ, got {word!r}")
    # X flips a bit, Z gives a 1 bit the sign -1, and Y = iXZ.
    flipped = [wire - qubits for wire, letter in enumerate(word) if letter in "XY"]
    partner = _by_qubit(state, qubits).flip(flipped).reshape(state.shape) if flipped else state
    terms = conjugate(partner) * state
    for letter in word.rstrip("IX"):
        zero, one = terms.chunk(2, -1)
        terms = zero - one if letter in "YZ" else zero + one
    total, turns = terms.sum(-1), word.count("Y")
    if turns % 2:
        total = -total.imag if total.is_complex() else total * 0
    return -total.real if turns % 4 >= 2 else total.real.clone()
