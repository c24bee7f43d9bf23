import functools
import itertools

import numpy
import pytest

import tinytensor as tt
from tests.contrib.support import DEVICES, array, check_gradients, close, random
from tinytensor.contrib import quantum

PAULI = {
    "I": [[1, 0], [0, 1]],
    "X": [[0, 1], [1, 0]],
    "Y": [[0, -1j], [1j, 0]],
    "Z": [[1, 0], [0, -1]],
}


def bits_at(index, wires, qubits):
    return int("0" + "".join(f"{index:0{qubits}b}"[wire] for wire in wires), 2)


def whole_matrix(gate, wires, qubits):
    others, whole = (
        [w for w in range(qubits) if w not in wires],
        numpy.zeros((2**qubits,) * 2, complex),
    )
    for row, column in numpy.ndindex(whole.shape):
        if bits_at(row, others, qubits) == bits_at(column, others, qubits):
            whole[row, column] = gate[bits_at(row, wires, qubits), bits_at(column, wires, qubits)]
    return whole


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("wires", [(), (0,), (3,), (1, 2), (3, 0), (2, 0, 3), (3, 1, 0, 2)])
def test_gates_and_marginals_match_the_whole_matrix(device, wires):
    size = 2 ** len(wires)
    state, gates = random(3, 16, dtype=tt.cdouble), random(2, 1, size, size, dtype=tt.cdouble)
    expected = [array(state) @ whole_matrix(gate[0], wires, 4).T for gate in array(gates)]
    close(quantum.apply_gate(state.to(device), gates.to(device), wires), expected)
    close(quantum.apply_gate(state[0].to(device), gates[0, 0].to(device), wires), expected[0][0])
    marginals = numpy.zeros((3, size))
    for index in range(16):
        marginals[:, bits_at(index, wires, 4)] += abs(array(state)[:, index]) ** 2
    close(quantum.marginal_probs(state.to(device), wires), marginals)


@pytest.mark.parametrize("dtype", [tt.float64, tt.complex128])
def test_every_word_matches_its_kronecker_product(dtype):
    state = random(2, 16, dtype=dtype)
    for word in itertools.product("IXYZ", repeat=4):
        matrix = functools.reduce(numpy.kron, [numpy.array(PAULI[letter]) for letter in word])
        expected = (array(state).conj() * (array(state) @ matrix.T)).sum(1).real
        close(quantum.pauli_expectation(state, "".join(word)), expected)


def test_a_bell_pair_from_real_and_integer_gates():
    state = quantum.apply_gate(tt.eye(4)[0], tt.tensor([[1, 1], [1, -1]]) / 2**0.5, 0)
    state = quantum.apply_gate(state, tt.eye(4, dtype=tt.int64)[[0, 1, 3, 2]], (0, 1))
    assert state.dtype is tt.float32
    close(quantum.state_probs(state), [0.5, 0, 0, 0.5], 1e-6)
    close(quantum.pauli_expectation(state, "YY"), -1, 1e-6)


def test_gradients_also_at_zero_amplitudes_and_shapes_on_meta():
    def measure(state, gate):
        state = quantum.apply_gate(state, gate, (2, 0))
        return quantum.pauli_expectation(state, "YZX"), quantum.marginal_probs(state, [1])

    state, gate = random(2, 8, dtype=tt.cdouble), random(4, 4, dtype=tt.cdouble)
    check_gradients(measure, state, gate)
    check_gradients(quantum.state_probs, tt.eye(4, dtype=tt.cdouble))
    assert [x.shape for x in measure(state.to("meta"), gate.to("meta"))] == [(2,), (2, 2)]


ANGLE = tt.ones((), requires_grad=True)


@pytest.mark.parametrize(
    ("name", "arguments", "error", "message"),
    [
        ("state_probs", (tt.ones(6),), ValueError, "2\\*\\*qubits"),
        ("state_probs", (None,), TypeError, "'state' must be"),
        ("marginal_probs", (tt.ones(4), tt.ones(1)), TypeError, "integers"),
        ("apply_gate", (tt.ones(2), [[1, 0], [0, ANGLE]], 0), TypeError, "lose its gradient"),
        ("pauli_expectation", (tt.ones(4), {2: "X"}), IndexError, "out of range"),
        ("pauli_expectation", (tt.ones(4), ["XY", ""]), ValueError, "IXYZ"),
        ("apply_gate", (tt.ones(4), tt.eye(2), 2), IndexError, "out of range"),
        ("apply_gate", (tt.ones(4), tt.eye(4), (1, 1)), ValueError, "twice"),
        ("apply_gate", (tt.ones(4), tt.eye(4), 1), ValueError, "2 x 2"),
        ("marginal_probs", (tt.ones(4), -1), IndexError, "out of range"),
        ("pauli_expectation", (tt.ones(4), "X"), ValueError, "2 letters"),
        ("pauli_expectation", (tt.ones(4), "XA"), ValueError, "IXYZ"),
    ],
)
def test_bad_arguments_are_named(name, arguments, error, message):
    with pytest.raises(error, match=f"^{name}: .*{message}"):
        getattr(quantum, name)(*arguments)
