"""State-vector simulation of quantum circuits, with gradients.

A state of n qubits is a tensor (..., 2**n) of amplitudes, whose leading dimensions are a batch.
Wire 0 is the most significant bit of an amplitude's index, as in PennyLane and Cirq. States may be
real or complex, and nothing here normalises them.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.contrib._arguments import TensorLike, as_ints, as_tensor
from tinytensor.operators._operands import conjugate, is_inexact
from tinytensor.operators._shapes import common_shape
from tinytensor.operators.declare import HIDDEN, composite

__all__ = ["apply_gate", "marginal_probs", "pauli_expectation", "state_probs"]


def _read_state(name: str, given: TensorLike, like: TensorLike | None = None) -> tuple[Tensor, int]:
    """The state, real or complex, and its number of qubits."""
    state = as_tensor(name, "state", given, like)
    state = state if is_inexact(state.dtype) else state.to(tinytensor.get_default_dtype())
    if state.ndim == 0 or state.size(-1).bit_count() != 1:
        raise ValueError(f"{name}: a state has shape (..., 2**qubits), got {tuple(state.shape)}")
    return state, state.size(-1).bit_length() - 1


def _wire_dims(name: str, given: TensorLike, qubits: int) -> list[int]:
    """The dimension of each wire in `_by_qubit`, counted from the end."""
    wires = as_ints(name, "wires", given)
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
def apply_gate(state: TensorLike, mat: TensorLike, wires: TensorLike) -> Tensor:
    """The state after the gate `mat`, (..., 2**k, 2**k), has acted on k `wires`.

    The first of the wires is the most significant bit of the matrix's indices, so a CNOT takes
    `(control, target)`. A batch of gates broadcasts with a batch of states.
    """
    state, qubits = _read_state("apply_gate", state, mat)
    mat, dims = as_tensor("apply_gate", "mat", mat, state), _wire_dims("apply_gate", wires, qubits)
    size = 2 ** len(dims)
    if mat.shape[-2:] != (size, size):
        raise ValueError(
            f"apply_gate: {len(dims)} wires need a {size} x {size} gate, got {tuple(mat.shape)}"
        )
    batch = common_shape("apply_gate", [state.shape[:-1], mat.shape[:-2]])
    dtype = tinytensor.promote_types(state.dtype, mat.dtype)
    result = mat.to(dtype) @ _wires_first(state.to(dtype), qubits, dims)
    result = result.reshape((*batch, *[2] * qubits))
    return result.movedim(list(range(-qubits, len(dims) - qubits)), dims).reshape(*batch, 2**qubits)


@composite(HIDDEN)
def state_probs(state: TensorLike) -> Tensor:
    """The probability of each basis state: the squared magnitude of its amplitude."""
    state, _ = _read_state("state_probs", state)
    return state.real.square() + state.imag.square() if state.is_complex() else state.square()


@composite(HIDDEN)
def marginal_probs(state: TensorLike, wires: TensorLike) -> Tensor:
    """The probabilities, (..., 2**k), of measuring k `wires`. The first is the highest bit."""
    state, qubits = _read_state("marginal_probs", state)
    dims = _wire_dims("marginal_probs", wires, qubits)
    return _wires_first(state_probs(state), qubits, dims).sum(-1)


def _read_word(given: Sequence[str] | Mapping[int, str], qubits: int) -> str:
    """A capital letter for each wire."""
    name, letters = "pauli_expectation", given
    if isinstance(given, Mapping):
        by_dim = dict(zip(_wire_dims(name, list(given), qubits), given.values(), strict=True))
        letters = [by_dim.get(dim, "I") for dim in range(-qubits, 0)]
    if not isinstance(letters, Sequence) or not all(isinstance(item, str) for item in letters):
        raise TypeError(f"{name}: 'word' must be letters, or a dict of them by wire; got {given!r}")
    if len(letters) != qubits or not {item.upper() for item in letters} <= set("IXYZ"):
        raise ValueError(f"{name}: needs {qubits} letters out of IXYZ, got {given!r}")
    return "".join(letters).upper()


@composite(HIDDEN)
def pauli_expectation(state: TensorLike, word: Sequence[str] | Mapping[int, str]) -> Tensor:
    """The real number <state| P |state>, for a `word` such as "XIZY" with a letter for each wire.

    A dict such as `{0: "X", 3: "Y"}` leaves "I" on the other wires. It takes a few passes over the
    state, however many letters are not "I".
    """
    state, qubits = _read_state("pauli_expectation", state)
    word = _read_word(word, qubits)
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
