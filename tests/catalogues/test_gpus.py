import pytest

from parlint.core.wording import GIB
from parlint.recipe import gpus
from parlint.recipe.view import View
from support import recipe


def hardware(**context):
    return View(recipe({}, **context))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("a100", "a100-80gb"),
        ("A100_40GB", "a100-40gb"),
        ("NVIDIA H100 80GB HBM3", "h100"),
        ("GeForce RTX 4090", "rtx4090"),
        ("vr200", "vrnvl72"),
    ],
)
def test_a_name_matches_whatever_its_case_and_separators(name, expected):
    assert gpus.find_gpu(name).id == expected


def test_an_unlisted_gpu_is_not_found():
    assert gpus.find_gpu("h1000") is None


def test_no_alias_hides_another_gpu():
    assert [gpus.find_gpu(name).id for name in gpus.gpu_names()] == gpus.gpu_names()


def test_a_stated_nvlink_domain_counts_until_a_gpu_is_named():
    stated = {"nvlink_domain": 64}
    assert gpus.nvlink_domain(View(recipe({}).with_values(stated))) == 64
    assert gpus.nvlink_domain(View(recipe({}, gpu="h100").with_values(stated))) == 8


def test_a_given_memory_size_beats_the_catalogue():
    assert gpus.capacity(hardware(gpu="h100")) == pytest.approx(79.18 * GIB)
    assert gpus.capacity(hardware(gpu="h100", gpu_memory="40GiB")) == 40 * GIB
    assert gpus.capacity(hardware()) is None


@pytest.mark.parametrize(
    ("context", "node", "domain"),
    [
        ({}, 8, 8),
        ({"gpus_per_node": 4}, 4, 4),
        ({"gpu": "h100", "gpus_per_node": 4}, 4, 4),
        ({"gpu": "gb200"}, 4, 72),
        ({"gpu": "gb200", "gpus_per_node": 2}, 2, 72),
        ({"gpu": "gh200", "gpus_per_node": 4}, 4, 4),
        ({"gpu": "h100-nvl"}, 8, 2),
        ({"gpu": "rtx4090", "gpus_per_node": 2}, 2, 1),
    ],
)
def test_nodes_and_nvlink_domains(context, node, domain):
    view = hardware(**context)
    assert (gpus.node_size(view), gpus.nvlink_domain(view)) == (node, domain)
