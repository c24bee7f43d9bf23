import collections
import math

import numpy
import pytest
import scipy.sparse

import tinytensor as tt
from tests.contrib.support import DEVICES, array, check_gradients, close, random
from tinytensor.contrib import graph

FOLDS = {"sum": sum, "mul": math.prod, "mean": lambda x: sum(x) / len(x), "min": min, "max": max}
ROWPTR, COL = tt.tensor([0, 3, 3, 4, 9, 9]), tt.tensor([1, 3, 4, 0, 0, 1, 2, 3, 4])


def by_loop(src, index, dim, size, reduce):
    """`index` broadcasts to `src`, and -1 belongs to no group."""
    src, groups = array(src), collections.defaultdict(list)
    for place, group in numpy.ndenumerate(numpy.broadcast_to(array(index), src.shape)):
        if group >= 0:
            groups[(*place[:dim], group, *place[dim + 1 :])].append((src[place], place[dim]))
    shape = (*src.shape[:dim], size, *src.shape[dim + 1 :])
    values, places = numpy.full(shape, float(reduce == "mul")), numpy.full(shape, src.shape[dim])
    for target, members in groups.items():
        values[target] = FOLDS[reduce]([value for value, _ in members])
        places[target] = min((at for value, at in members if value == values[target]), default=-1)
    return values, places


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("reduce", FOLDS)
@pytest.mark.parametrize(
    ("shape", "index_shape", "lined_up", "dim"),
    [
        ((11,), (11,), (11,), -1),
        ((11, 9), (11,), (11, 1), 0),
        ((2, 11, 5), (11,), (1, 11, 1), 1),
        ((2, 11, 3), (2, 11), (2, 11, 1), -2),
        ((3, 11), (3, 11), (3, 11), 1),
        ((3, 11), (3, 1), (3, 1), 1),
        ((0, 9), (0,), (0, 1), 0),
    ],
)
def test_scatters_match_a_loop(device, reduce, shape, index_shape, lined_up, dim):
    src = (random(*shape) * 2).round()  # with ties and zeros
    index = tt.tensor([0, 1, 3, 4])[(random(*index_shape).abs() * 1000).long() % 4]
    values, places = by_loop(src, index.view(lined_up), dim % len(shape), 6, reduce)
    for dtype in (tt.float64, tt.float32, tt.int64):
        found = getattr(graph, f"scatter_{reduce}")(
            src.to(device, dtype), index.to(device), dim, None, 6
        )
        if reduce in ("min", "max"):
            found, found_places = found
            close(found_places, places)
        assert found.dtype is dtype and found.is_contiguous()
        close(found, values if dtype.is_floating_point else numpy.floor(values), 1e-6)


def test_the_size_follows_the_index_and_out_takes_part():
    src, index = tt.tensor([2.0, 4, 3, 1]), tt.tensor([0, 0, 2, 3], dtype=tt.int32)
    assert graph.scatter_sum(src, index).tolist() == [6, 0, 3, 1]
    assert graph.scatter_sum(src[:0], index[:0]).shape == (0,)
    for name, values, places in [
        ("sum", [9, 3, 6, 4], None),
        ("mul", [24, 3, 9, 3], None),
        ("mean", [4.5, 3, 6, 4], None),
        ("max", [4, 3, 3, 3], [1, 4, 4, 4]),
        ("min", [2, 3, 3, 1], [0, 4, 4, 3]),
    ]:
        out = tt.full((4,), 3.0)
        result = getattr(graph, f"scatter_{name}")(src, index, out=out)
        assert (result[0] if places else result) is out and out.tolist() == values
        assert places is None or result[1].tolist() == places


@pytest.mark.parametrize("width", [1, 16])
def test_extremes_keep_infinities_spread_nan_and_send_the_gradient_to_the_first(width):
    src = tt.tensor([-math.inf, 1, math.nan, 2, 2])[:, None].repeat(1, width).requires_grad_()
    values, places = graph.scatter_max(src, tt.tensor([0, 1, 1, 3, 3]), 0)
    values.sum().backward()
    close(values[:, 0], [-math.inf, math.nan, 0, 2])
    close(places[:, 0], [0, 2, 5, 3])
    close(src.grad[:, 0], [1, 0, 1, 1, 0])


@pytest.mark.parametrize("reduce", FOLDS)
def test_scatter_gradients_with_and_without_out(reduce):
    def function(src, start):
        results = [
            getattr(graph, f"scatter_{reduce}")(src, tt.tensor([3, 0, 3, 3, 1]), 0, out)
            for out in (None, start.clone())
        ]
        return tuple(x[0] if isinstance(x, tuple) else x for x in results)

    check_gradients(function, random(5, 8), random(4, 8))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("reduce", ["sum", "mean", "min", "max"])
def test_segments_match_a_loop(device, reduce):
    src, out = random(2, 6, 8).to(device), tt.ones(2, 3, 8, dtype=tt.float64, device=device)
    indptr = tt.tensor([[1, 3, 3, 5], [0, 0, 4, 6]], device=device)
    groups = tt.tensor([[-1, 0, 0, 2, 2, -1], [1, 1, 1, 1, 2, 2]], device=device)
    expected = by_loop(src, groups[..., None], 1, 3, reduce)[0]
    close(graph.segment_csr(src, indptr, reduce=reduce), expected)
    assert graph.segment_csr(src, indptr, out, reduce) is out
    close(out, expected)
    close(graph.segment_csr(src[0], indptr[0], None, reduce), expected[0])
    shared = by_loop(src, groups[1:, :, None], 1, 3, reduce)[0]
    close(graph.segment_csr(src, indptr[1:], None, reduce), shared)
    close(graph.segment_coo(src, groups[1:], reduce=reduce), shared)
    check_gradients(lambda x: graph.segment_csr(x, indptr.cpu(), None, reduce), src.cpu())


@pytest.mark.parametrize("device", DEVICES)
def test_gathers_spread_slices_over_segments(device):
    src, index = random(2, 3, 4).to(device), tt.tensor([[0, 0, 2, 2, 2]], device=device)
    indptr, expected = tt.tensor([[0, 2, 2, 5]], device=device), src[:, index[0]]
    close(graph.gather_coo(src, index), expected)
    close(graph.gather_csr(src, indptr), expected)
    close(graph.gather_coo(src[0], index[0], src.new_empty(5, 4)), expected[0])
    values, gaps = src.new_tensor([7, 8]), indptr.new_tensor([1, 2, 4])
    close(graph.gather_csr(values, gaps), [0, 7, 8, 8])
    close(graph.gather_csr(values, gaps, src.new_ones(5)), [1, 7, 8, 8, 1])
    assert graph.gather_csr(values[:0], gaps[:1]).tolist() == [0]
    check_gradients(lambda x: (graph.gather_csr(x, indptr), graph.gather_coo(x, index)), src)


@pytest.mark.parametrize("dtype", [tt.int64, tt.int32])
def test_pointers_and_indices_convert_both_ways(dtype):
    index = graph.ptr2ind(ROWPTR.to(dtype))
    assert index.tolist() == [0, 0, 0, 2, 3, 3, 3, 3, 3] and index.dtype is dtype
    assert graph.ind2ptr(index, 5).equal(ROWPTR.to(dtype))
    assert graph.ptr2ind(graph.ind2ptr(index[:0], 2)).shape == (0,)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("reduce", ["sum", "mean", "min", "max"])
def test_spmm_reduces_the_messages_of_each_node(device, reduce):
    value, dense = (random(9) * 3).round(), (random(2, 5, 3) * 3).round()
    rowptr, col, rows = ROWPTR.to(device), COL.to(device), graph.ptr2ind(ROWPTR)[:, None]
    expected = by_loop(dense[:, COL] * value[:, None], rows, 1, 5, reduce)[0]
    for dtype in (tt.float32, tt.float64, tt.int64):
        found = graph.spmm(rowptr, col, value.to(device, dtype), dense.to(device, dtype), reduce)
        close(found, expected if dtype.is_floating_point else numpy.floor(expected), 1e-6)
    unweighted = graph.spmm(rowptr.int(), col.int(), None, dense[0].to(device), reduce)
    close(unweighted, by_loop(dense[0, COL], rows, 0, 5, reduce)[0])
    close(graph.spmm(ROWPTR * 0, COL[:0], None, dense, reduce), dense * 0)
    check_gradients(lambda v, x: graph.spmm(ROWPTR, COL, v, x, reduce), random(9), random(5, 3))


def test_a_million_nodes_cost_what_their_edges_do():
    rows = tt.randint(10**6, (10**5,)).sort().values
    col, value, dense = tt.randint(10**6, (10**5,)), random(10**5), random(10**6, 1)
    rowptr = graph.ind2ptr(rows, 10**6)
    matrix = scipy.sparse.csr_matrix((array(value), array(col), array(rowptr)), (10**6, 10**6))
    close(graph.spmm(rowptr, col, value, dense), matrix @ array(dense))


def test_meta_tensors_have_shapes():
    src, index = tt.ones(9, 8, device="meta"), COL.to("meta")
    assert graph.scatter_max(src, index, 0, dim_size=7)[1].shape == (7, 8)
    assert graph.segment_csr(src, ROWPTR.to("meta"), reduce="mean").shape == (5, 8)
    assert graph.spmm(ROWPTR.to("meta"), index, None, src).shape == (5, 8)


def assert_uniform(items, kinds):
    counts = collections.Counter(items)
    mean = len(items) / kinds
    assert len(counts) == kinds and all(abs(n - mean) < 4.5 * mean**0.5 for n in counts.values())


@pytest.mark.parametrize("device", DEVICES)
def test_walks_follow_edges_uniformly_and_stay_at_dead_ends(device):
    arguments = ROWPTR.to(device), COL.to(device), tt.full((1000,), 3, device=device), 3
    tt.manual_seed(1)
    walks = graph.random_walk(*arguments)
    tt.manual_seed(1)
    assert graph.random_walk(*arguments).equal(walks) and walks.shape == (1000, 4)
    assert not graph.random_walk(*arguments).equal(walks)
    steps = {tuple(pair) for pair in walks.unfold(1, 2, 1).flatten(0, 1).tolist()}
    assert steps == {
        *zip(graph.ptr2ind(ROWPTR).tolist(), COL.tolist(), strict=True),
        (1, 1),
        (4, 4),
    }
    assert_uniform(walks[:, 1].tolist(), 5)
    assert graph.random_walk(ROWPTR * 0, COL[:0], COL[:1], 2).tolist() == [[1, 1, 1]]


@pytest.mark.parametrize("device", DEVICES)
def test_whole_neighbourhoods_are_a_breadth_first_search(device):
    seeds = tt.tensor([2], device=device)
    row, col, nodes, edges, *counts = graph.neighbor_sample(
        ROWPTR.to(device), COL.to(device).int(), seeds, [-1, 9, -1, 2]
    )
    assert nodes.tolist() == [2, 0, 1, 3, 4] and edges.tolist() == [3, 0, 1, 2, 4, 5, 6, 7, 8]
    assert counts == [[1, 1, 3, 0, 0], [1, 3, 5, 0]]
    close(nodes[row], graph.ptr2ind(ROWPTR)[edges.cpu()])
    close(nodes[col], COL[edges.cpu()])
    assert graph.neighbor_sample(ROWPTR, COL, COL[:2], []).node_id.tolist() == [1, 3]


@pytest.mark.parametrize(("replace", "kinds"), [(False, 10), (True, 125)])
def test_every_choice_of_neighbours_is_equally_likely(replace, kinds):
    tt.manual_seed(0)
    found = graph.neighbor_sample(ROWPTR, COL, tt.tensor([3] * 5000 + [1, 2]), [3], replace)
    triples = found.edge_id[:15000].view(-1, 3)
    assert_uniform([tuple(x if replace else sorted(x)) for x in triples.tolist()], kinds)
    assert found.edge_id[15000:].tolist() == [3] * (3 if replace else 1)
    assert found.node_id[found.col].equal(COL[found.edge_id])


SRC, INDEX = tt.ones(3), tt.tensor([0, 2, 1])


@pytest.mark.parametrize(
    ("name", "arguments", "error", "message"),
    [
        ("scatter_sum", (SRC, -INDEX), RuntimeError, "-2"),
        ("scatter_max", (SRC, INDEX, 0, None, 2), RuntimeError, "2"),
        ("scatter_mean", (SRC, INDEX[:2]), RuntimeError, "does not fit"),
        ("scatter_mul", (SRC, SRC), RuntimeError, "int64"),
        ("scatter_sum", (SRC, "012"), TypeError, "'index' must be a tensor"),
        ("scatter_sum", ([1.0], [0]), TypeError, "'src' must be a tensor"),
        ("ptr2ind", ([],), RuntimeError, "at least one"),
        ("random_walk", (ROWPTR, COL, [0.5], 1), RuntimeError, "int64"),
        ("scatter_sum", (SRC, INDEX, 1), IndexError, ""),
        ("scatter_sum", (SRC, INDEX, 0, tt.ones(3, 1)), RuntimeError, "'out'"),
        ("scatter_sum", (SRC, INDEX, 0, None, -1), ValueError, "dim_size"),
        ("segment_coo", (SRC, INDEX, None, None, "mode"), ValueError, "reduce"),
        ("segment_csr", (SRC, INDEX), RuntimeError, "decrease"),
        ("segment_csr", (SRC, tt.tensor([0, 4])), RuntimeError, "pointers"),
        ("gather_coo", (SRC, INDEX + 1), RuntimeError, "3"),
        ("gather_csr", (SRC, INDEX), RuntimeError, "need 4 pointers"),
        ("ind2ptr", (INDEX, 3), RuntimeError, "sorted"),
        ("ind2ptr", (INDEX, 2), RuntimeError, "2"),
        ("ptr2ind", (INDEX[1:2],), RuntimeError, "start at 0"),
        ("spmm", (ROWPTR, COL, None, tt.ones(4, 2)), RuntimeError, "4"),
        ("spmm", (ROWPTR[:3], COL, None, tt.ones(5, 2)), RuntimeError, "end at 9"),
        ("spmm", (ROWPTR, COL, SRC, tt.ones(5, 2)), RuntimeError, "9 values"),
        ("random_walk", (ROWPTR, COL, INDEX + 3, 1), RuntimeError, "5"),
        ("random_walk", (ROWPTR, COL - 9, INDEX, 1), RuntimeError, "-"),
        ("neighbor_sample", (ROWPTR * 4, COL, INDEX, [1]), RuntimeError, "rowptr"),
        ("neighbor_sample", (ROWPTR, COL, INDEX, [-2]), ValueError, "fanout"),
    ],
)
def test_bad_arguments_are_named(name, arguments, error, message):
    with pytest.raises(error, match=f"^{name}: .*{message}"):
        getattr(graph, name)(*arguments)


def test_a_mean_of_small_integers_does_not_overflow():
    assert graph.scatter_mean(tt.full((9,), 100, dtype=tt.int8), [0] * 9).tolist() == [100]


def test_a_walk_from_no_nodes_takes_no_steps():
    rowptr, col = tt.tensor([0, 1, 2]), tt.tensor([1, 0])
    assert graph.random_walk(rowptr, col, col[:0], 2**50).shape == (0, 2**50 + 1)
