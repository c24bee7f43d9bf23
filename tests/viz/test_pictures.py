from xml.etree import ElementTree

import pytest

import tinytensor as tt
from tinytensor import viz


def texts(picture):
    root = ElementTree.fromstring(picture._repr_svg_())
    return [item.text for item in root.iter("{http://www.w3.org/2000/svg}text")]


def places(picture):
    return [int(text[1:]) for text in texts(picture) if text.startswith("@")]


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x.view(4, 6)[1:, ::2].T,
        lambda x: x[3],
        lambda x: x[2:5].expand(2, 3),
        lambda x: x.view(2, 3, 4).permute(2, 0, 1),
        lambda x: x[:0],
    ],
)
def test_each_element_shows_its_place_in_the_storage(view):
    tensor = view(tt.arange(24))
    picture = viz.strides(tensor)
    assert places(picture) == tensor.flatten().tolist()
    assert f"strides {tensor.stride()}, offset {tensor.storage_offset()}" in texts(picture)[0]


def test_a_vast_tensor_gives_a_small_picture():
    picture = viz.strides(tt.empty(10**4, 10**4, 10**3, device="meta")[5:, :, 1::2])
    assert len(str(picture)) < 200_000
    assert places(picture)[:2] == [5 * 10**7 + 1, 5 * 10**7 + 3]


def test_tensors_of_two_storages_are_refused():
    with pytest.raises(ValueError, match="do not share"):
        viz.strides(tt.ones(2), tt.ones(2))


def test_the_graph_shows_shapes_and_what_became_of_saved_values():
    weight, x = tt.ones(3, requires_grad=True), tt.ones(2, 3)
    loss = (weight * x).sum()
    assert {"w", "MulBackward0", "float32 (2, 3)", "saved other: float32 (2, 3)"} <= set(
        texts(viz.graph(loss, {"w": weight}))
    )
    loss.backward(retain_graph=True)
    x.add_(1)
    assert "saved other: float32 (2, 3), since modified" in texts(viz.graph(loss))
    loss = (weight * x).sum()
    loss.backward()
    assert "saved values freed" in texts(viz.graph(loss))


def test_the_graph_shows_what_a_custom_function_saved():
    class Square(tt.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return x * x

    picture = viz.graph(Square.apply(tt.ones(2, requires_grad=True)))
    assert {"SquareBackward", "saved tensor 0: float32 (2,)"} <= set(texts(picture))


def test_a_deep_graph_is_cut_short_and_says_so():
    x = y = tt.ones(1, requires_grad=True)
    for _ in range(5000):
        y = y + x
    shown = texts(viz.graph(y, max_nodes=10))
    assert shown.count("AddBackward0") == 9
    assert "… earlier nodes not drawn" in shown


def test_labels_are_escaped():
    x, label = tt.ones(2, requires_grad=True), '</text><script a="b">&\x00\ud800'
    shown = '</text><script a="b">&\\x00\\ud800'
    assert shown in texts(viz.graph(x.sum(), {label: x}))
    assert texts(viz.strides(x, names=[label]))[0].startswith(shown)


def test_a_picture_saves_as_svg_only(tmp_path):
    picture = viz.strides(tt.ones(2))
    picture.save(tmp_path / "a.svg")
    assert (tmp_path / "a.svg").read_text(encoding="utf-8") == str(picture)
    with pytest.raises(ValueError, match="must end in"):
        picture.save(tmp_path / "a.png")


def test_a_tensor_with_no_history_has_no_graph():
    with pytest.raises(RuntimeError, match="requires grad"):
        viz.graph(tt.ones(2))
