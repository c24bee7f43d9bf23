"""Padded and packed sequences, alone and through the recurrent layers."""

import pytest

from tests.harness.bridge import tensors_in
from tests.harness.programs import check_program, check_refused

LENGTHS = [3, 6, 1, 6, 4]


@pytest.mark.parametrize("batch_first", [False, True])
def test_packing_and_padding_undo_each_other(batch_first):
    def program(lib):
        rnn = lib.nn.utils.rnn
        sequences = [lib.rand(length, 2, 3, requires_grad=True) for length in LENGTHS]
        padded = rnn.pad_sequence(sequences, batch_first, -1)
        packed = rnn.pack_padded_sequence(padded, LENGTHS, batch_first, enforce_sorted=False)
        again, lengths = rnn.pad_packed_sequence(packed.double(), batch_first, 7, total_length=8)
        (again * lib.rand(again.shape)).sum().backward()
        ordered = rnn.pack_sequence([lib.arange(3), lib.arange(2)])
        return (
            (padded, tuple(packed), again, lengths, [s.grad for s in sequences], tuple(ordered)),
            rnn.pad_sequence(sequences, batch_first, padding_side="left"),
            rnn.unpad_sequence(padded.clone(), lengths, batch_first),
            rnn.unpack_sequence(packed),
            rnn.pad_packed_sequence(ordered, batch_first)[0].stride(),
        )

    check_program(program)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "recipe",
    [
        "LSTM(3, 4, 2, bidirectional=True, dropout=0.3)",
        "LSTM(3, 4, 2, proj_size=2, bidirectional=True)",
        "GRU(3, 4, 2, bidirectional=True, batch_first=True)",
        "RNN(3, 4, nonlinearity='relu', bias=False)",
        "RNN(3, 4, 2, bidirectional=True)",
    ],
)
def test_a_recurrent_layer_stops_at_the_end_of_each_sequence(recipe, dtype):
    def program(lib):
        layer, state, seen = eval(recipe, vars(lib.nn)).to(getattr(lib, dtype)), None, []
        sequences = [lib.rand(n, 3, dtype=getattr(lib, dtype)).requires_grad_() for n in LENGTHS]
        packed = lib.nn.utils.rnn.pack_sequence(sequences, enforce_sorted=False)
        for _ in range(2):
            output, state = layer(packed, state)
            seen += [tuple(output), state]
        sum((y * lib.rand(y.shape)).sum() for y in tensors_in([output.data, state])).backward()
        return seen, [x.grad for x in (*sequences, *layer.parameters())]

    check_program(program, tolerance=10)


@pytest.mark.parametrize(
    "code",
    [
        "pack_padded_sequence(x, [2, 3])",
        "pack_padded_sequence(x, [3, 0])",
        "pack_padded_sequence(x, [3, 2, 1])",
        "pad_packed_sequence(pack_padded_sequence(x, [3, 2]), total_length=2)",
        "pad_sequence([])",
        "pad_sequence([x, x[:, :, :3]])",
        "pad_sequence([x], padding_side='both')",
        "lib.nn.GRU(3, 2)(pack_padded_sequence(x, [3, 2]))",
        "lib.nn.GRU(4, 2)(pack_padded_sequence(x, [3, 2]), lib.ones(1, 3, 2))",
    ],
)
def test_misuse_raises_pytorchs_error(code):
    check_refused(
        lambda lib: eval(code, {**vars(lib.nn.utils.rnn), "lib": lib, "x": lib.ones(3, 2, 4)})
    )


def test_a_subclass_can_ask_for_the_shape_of_the_state():
    def program(lib):
        layer, x = lib.nn.LSTM(3, 4, 2, proj_size=2, batch_first=True), lib.ones(5, 6, 3)
        layer.check_forward_args(x, (lib.ones(2, 5, 2), lib.ones(2, 5, 4)), None)
        return layer.get_expected_hidden_size(x, None)

    check_program(program)
    check_refused(lambda lib: lib.nn.GRU(3, 4).check_input(lib.ones(5, 3), None))
