"""The quantities that rules, the memory model and `fit` share."""

from itertools import product

import pytest

from parlint.core.values import Value
from parlint.recipe import keys, topology
from parlint.recipe.pipeline import chunks
from parlint.recipe.view import View
from parlint.recipe.vocabulary import vocabulary
from support import recipe


def view(values, **flags):
    return View(recipe({keys.LAYERS: 14, keys.HIDDEN: 512, keys.HEADS: 8, **values}, **flags))


@pytest.mark.parametrize(
    ("values", "layers"),
    [
        ({keys.PP: 2}, [[7], [7]]),
        ({keys.PP: 4}, [[4], [4], [3], [3]]),
        ({keys.PP: 4, keys.FIRST_STAGE: 2}, [[2], [4], [4], [4]]),
        ({keys.PP: 3, keys.VPP: 2, keys.FIRST_STAGE: 2, keys.LAST_STAGE: 4}, [[1, 1], [4, 4], [2, 2]]),
        (
            {keys.PP: 2, keys.VPP: 2, keys.EMBEDDING_IN_SPLIT: True, keys.LOSS_IN_SPLIT: True},
            [[3, 4], [4, 3]],
        ),
        ({keys.PP: 2, keys.LAYOUT: "Et|t*6|t*7|L"}, [[1, 7], [6, 0]]),
        ({keys.PP: 2, keys.LAYOUT: "Et|tL"}, [[7], [7]]),
        ({keys.PP: 2, keys.PATTERN: "M-M-|M*M-M-M*M-"}, [[4], [10]]),
    ],
)
def test_layers_of_each_chunk(values, layers):
    assert [[chunk.layers for chunk in rank] for rank in chunks(view(values))] == layers


def test_chunks_interleave_and_hold_the_ends():
    first, second = chunks(view({keys.PP: 2, keys.MTP: 1, keys.LAYOUT: "Et|t*6|t*7m|L"}))
    assert first == ((0, 1, True, False, 0), (7, 7, False, False, 1))
    assert second == ((1, 6, False, False, 0), (14, 0, False, True, 0))


def test_only_the_tokenizers_vocabulary_is_padded():
    values = {keys.VOCAB: 50257, keys.TP: 4}
    assert vocabulary(view(values)) == 50257
    assert vocabulary(view({**values, "tokenizer.use_tokenizer_vocab_size": True})) == 50688


def rank_groups(order, sizes, axis):
    """Number the ranks with the first axis fastest, and group those that differ only in `axis`."""
    groups = {}
    for rank, place in enumerate(product(*(range(sizes[name]) for name in reversed(order)))):
        others = tuple(index for name, index in zip(reversed(order), place, strict=True) if name != axis)
        groups.setdefault(others, []).append(rank)
    return groups.values()


@pytest.mark.parametrize("swapped", [False, True])
@pytest.mark.parametrize("node", [4, 8])
def test_crossing_nodes_agrees_with_numbering_the_ranks(node, swapped):
    order = ("TP", "CP", "PP", "DP") if swapped else ("TP", "CP", "DP", "PP")
    for tp, cp, dp, pp in product((1, 2, 6), (1, 3, 4), (1, 2), (1, 2)):
        values = {keys.TP: tp, keys.CP: cp, keys.PP: pp, topology.PP_BEFORE_DP: swapped}
        config = view(values, gpus=tp * cp * dp * pp, gpus_per_node=node)
        for axis in order:
            groups = rank_groups(order, {"TP": tp, "CP": cp, "DP": dp, "PP": pp}, axis)
            crosses = any(group[0] // node != group[-1] // node for group in groups)
            assert topology.leaves_domain(config, axis) == crosses, (axis, values, dp)


@pytest.mark.parametrize(
    ("values", "key", "repaired"),
    [
        ({keys.SP: True}, keys.SP, False),
        ({keys.TP: 4}, keys.ETP, 4),
        ({keys.TP: 4, keys.EP: 2}, keys.ETP, 1),
        ({keys.PP: 2, keys.LAYOUT: "Et|t*6|t*7|L"}, keys.VPP, 2),
        ({"model.moe_layer_recompute": True}, keys.RECOMPUTE, "selective"),
        ({"model.moe_layer_recompute": True}, keys.RECOMPUTE_MODULES, ("core_attn", "moe")),
        ({"ddp.use_megatron_fsdp": True}, "optimizer.use_distributed_optimizer", True),
        (
            {
                "ddp.use_megatron_fsdp": True,
                "ddp.megatron_fsdp_version": 2,
                "ddp.use_distributed_optimizer": True,
            },
            "ddp.use_distributed_optimizer",
            False,
        ),
        ({keys.PP: 2, keys.VPP: 7, "comm_overlap.tp_comm_overlap": False}, "model.overlap_p2p_comm", True),
        ({keys.TP: 2, "comm_overlap.tp_comm_overlap": True}, "model.tp_comm_overlap", False),
        ({keys.TP: 2, keys.SP: True, "comm_overlap.tp_comm_overlap": True}, "model.tp_comm_overlap", True),
        ({keys.GBS: 48}, "validation.eval_global_batch_size", 48),
    ],
)
def test_repairs(values, key, repaired):
    assert view(values)[key] == repaired


@pytest.mark.parametrize(
    ("model_type", "on"), [("qwen3_vl_moe", True), ("qwen3_moe", False), ("qwen3_vl", False)]
)
def test_some_providers_turn_sp_on(model_type, on):
    config = view({keys.TP: 2}).recipe
    config = config._replace(settings={**config.settings, "architecture.model_type": Value(model_type)})
    assert View(config)[keys.SP] is on
