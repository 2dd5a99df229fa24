"""The features and the network, checked against plain loops, and the model's file."""

import numpy as np
import pytest

from webporter.extract.classifier import model
from webporter.extract.classifier.features import Features, _ranks_in_group
from webporter.extract.classifier.model import MODEL_FILE, Model
from webporter.extract.html.page import HtmlPage

from support.site import ARTICLE_TEXT, article

CARDS = "".join(
    f"<li class=card><div><div><h3>Card {n}</h3><p>Only ${n}.</p></div></div></li>" for n in range(4)
)
MARKUP = article(f"<section><h2>Cards</h2><ul>{CARDS}</ul>Loose text</section><pre>x = 1</pre>")


def layout_and_features(markup):
    page = HtmlPage(markup.encode(), "https://docs.example/")
    layout = page.layout(skip_menus=False)
    return layout, Features(layout, page.metadata)


def test_sums_over_the_tree_are_those_of_a_walk():
    layout, features = layout_and_features(MARKUP)
    by_box, inherited = np.arange(len(layout.boxes)), []
    for block in layout.blocks:
        box, total = block.box, 0
        while box >= 0:
            box, total = layout.boxes[box].parent, total + box
        inherited.append(total)
    assert features.tree.sum_around(by_box).tolist() == inherited
    assert features.tree.sum_inside(features.size).tolist() == [
        features.size[box.first : box.end].sum() for box in layout.boxes
    ]


def test_boxes_are_counted_by_kind_and_widened_as_a_walk_would():
    layout, features = layout_and_features(MARKUP)
    tree, kinds = features.tree, np.arange(len(layout.boxes)) % 3
    assert tree.count_around(kinds, 3).tolist() == [tree.sum_around(kinds == n).tolist() for n in range(3)]
    is_list = np.array([box.tag == "ul" for box in layout.boxes])
    for start, found in enumerate(tree.widen_until(is_list)):
        box = start
        while box and not is_list[box]:
            box = layout.boxes[box].parent
        assert found == box


def test_blocks_are_counted_within_their_group():
    assert _ranks_in_group(np.array([3, 0, 3, 3, 0])).tolist() == [0, 0, 1, 2, 1]


def test_similar_blocks_share_a_path():
    layout, features = layout_and_features(MARKUP)
    paths = {block.text: path for block, path in zip(layout.blocks, features.path, strict=True)}
    assert paths["Card 0"] == paths["Card 3"] != paths["Only $3."]


@pytest.mark.parametrize("batch", [4, 1000])
def test_the_network_gives_what_a_loop_over_blocks_gives(monkeypatch, batch):
    monkeypatch.setattr(model, "_BATCH_BLOCKS", batch)
    _, features = layout_and_features(MARKUP)
    shipped = Model.load(MODEL_FILE)
    probability, scores = shipped.predict(features)
    net, weight, indexes = shipped.network, model.message_weights(features), features.tree.indexes
    inputs = ((model.network_inputs(features, scores) - net.mean) / net.deviation).clip(
        -model.MAX_DEVIATIONS, model.MAX_DEVIATIONS
    )
    around = [
        [
            *map(slice, features.starts[:, block], features.ends[:, block]),
            features.path == features.path[block],
            indexes,
        ]
        for block in indexes
    ]
    expected = []
    for member in range(len(net.input)):
        state = (inputs @ net.input[member] + net.input_bias[member]).clip(0)
        for turn in range(len(net.message)):
            sent = np.tanh(state @ net.message[turn, member] + net.message_bias[turn, member]) * weight
            received = [
                np.concatenate([sent[near].sum(0) / (weight[near].sum() + model.SMOOTHING) for near in row])
                for row in around
            ]
            state += (
                np.hstack([state, received]) @ net.update[turn, member] + net.update_bias[turn, member]
            ).clip(0)
        expected.append(1 / (1 + np.exp(-(state @ net.output[member] + net.output_bias[member])[:, 0])))
    assert probability == pytest.approx(np.mean(expected, 0), abs=1e-4)


PROSE = {
    "english": ARTICLE_TEXT,
    "japanese": "リースは、クライアントが必要とする間、コンテナを動かし続けます。" * 3,
}


@pytest.mark.parametrize("prose", PROSE.values(), ids=list(PROSE))
def test_the_model_alone_tells_an_article_from_its_boilerplate(prose):
    layout, features = layout_and_features(
        "<div class=topbar><a href=/a>Sign in</a></div>"
        f"<div class=entry-content><h1>Leases</h1><p>{prose}</p><p>1 {prose}</p><p>2 {prose}</p></div>"
        "<div class=newsletter><p>Subscribe to our newsletter for weekly updates.</p><input></div>"
    )
    probability, _ = Model.load(MODEL_FILE).predict(features)
    by_text = dict(zip((block.text for block in layout.blocks), probability, strict=True))
    assert by_text[prose] > 0.5 > max(probability[0], probability[-1])


def test_the_shipped_model_is_small_and_survives_saving(tmp_path):
    assert MODEL_FILE.stat().st_size < 1_000_000
    shipped = Model.load(MODEL_FILE)
    shipped.save(tmp_path / "model.npz")
    _, features = layout_and_features(MARKUP)
    assert Model.load(tmp_path / "model.npz").predict(features)[0] == pytest.approx(
        shipped.predict(features)[0], abs=1e-4
    )
