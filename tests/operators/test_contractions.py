import random

import pytest
import torch

import tinytensor
from tests.harness import assert_same, from_torch


@pytest.mark.parametrize("count", [1, 2, 3, 7])
def test_random_equations(count):
    draw = random.Random(count)
    for _ in range(60):
        sizes = {letter: draw.choice([1, 2, 3, 3]) for letter in "abcde"}
        terms = ["".join(draw.choices("abcde", k=draw.randint(0, 3))) for _ in range(count)]
        letters = sorted(set("".join(terms)))
        equation = (
            ",".join(terms) + "->" + "".join(draw.sample(letters, draw.randint(0, len(letters))))
        )
        operands = []
        for term in terms:
            own = {letter: size if draw.random() < 0.8 else 1 for letter, size in sizes.items()}
            operands.append(torch.randn([own[letter] for letter in term], dtype=torch.float64))
        ours = tinytensor.einsum(equation, *map(from_torch, operands))
        assert_same(ours, torch.einsum(equation, *operands))


@pytest.mark.parametrize("count", [2, 6])
def test_a_chain_that_ends_in_a_vector_forms_no_huge_matrix(count):
    # From the left, the first product alone would take four terabytes.
    tall = tinytensor.full((10**6, 1), 0.001, dtype=tinytensor.float64)
    factors = [*[tall, tall.t()] * (count // 2), tall[:, 0]]
    terms = ["ab", "bc", "cd", "de", "ef", "fg"][:count]
    equation = ",".join([*terms, terms[-1][1]])
    for result in (tinytensor.einsum(equation, factors), tinytensor.linalg.multi_dot(factors)):
        assert result.allclose(tall[:, 0])


def test_rows_past_the_last_group_are_zeros():
    ends = tinytensor.tensor([1, 2], dtype=tinytensor.int32)
    grouped_mm = tinytensor.nn.functional.grouped_mm
    result = grouped_mm(tinytensor.ones(3, 2), tinytensor.ones(2, 2, 1), offs=ends)
    assert result.tolist() == [[2], [2], [0]]
    with pytest.raises(RuntimeError, match="must rise"):
        grouped_mm(tinytensor.ones(3, 2), tinytensor.ones(2, 2, 1), offs=ends.flip(0))
