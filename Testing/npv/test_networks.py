from dataclasses import replace

import numpy as np
import pytest
import torch

from thermal_ablation.errors import InputError
from thermal_ablation.npv import PRESETS, TrainingSettings, inference
from thermal_ablation.npv.device import mixed_precision
from thermal_ablation.npv.inference import as_batch, frozen_network, predict_logits
from thermal_ablation.npv.networks import build_network, weights_of

PAPER = replace(PRESETS["paper"], inputs="4")
CPU = torch.device("cpu")


@pytest.mark.parametrize(
    ("changes", "millions", "tolerance"),
    [
        ({"network": "unet"}, 2.512521, 0),
        ({"network": "attention_unet"}, 2.535133, 0),
        ({"network": "vit", "patch_voxels": 63}, 5.2, 0.005),
        ({"network": "unetr", "patch_voxels": 96}, 13.3, 0.05),
    ],
)
def test_parameter_counts_are_the_papers(changes, millions, tolerance):
    with torch.device("meta"):
        network = build_network(replace(PAPER, **changes))
    assert sum(each.numel() for each in network.parameters()) / 1e6 == pytest.approx(millions, rel=tolerance or 1e-9)


def test_five_poolings_take_a_size_that_does_not_halve_evenly():
    with torch.no_grad():
        assert build_network(PAPER).eval()(torch.zeros(1, 10, 40, 33, 50)).shape == (1, 1, 40, 33, 50)


def test_mixed_precision_gives_the_right_gradient_at_a_bottleneck_of_two_voxels():
    torch.manual_seed(0)
    convolution, features = build_network(PAPER).bottleneck[0], torch.randn(2, 128, 2, 2, 2)
    (expected,) = torch.autograd.grad(convolution(features).square().sum(), convolution.weight)
    with mixed_precision(CPU):
        output = convolution(features)
    (found,) = torch.autograd.grad(output.float().square().sum(), convolution.weight)
    assert (found - expected).abs().max() < 0.02 * expected.abs().max()


def test_a_patch_too_small_for_batch_normalisation_is_refused():
    with pytest.raises(InputError, match="patch-voxels to 64"):
        replace(PAPER, patch_voxels=48, batch_size=1)


@pytest.mark.parametrize("network", ["vit", "unetr"])
def test_transformers_cover_a_volume_of_another_size_than_their_window(network):
    settings = replace(PAPER, network=network, patch_voxels=8, unetr_width=12)
    logits = predict_logits(build_network(settings).eval(), torch.randn(1, 10, 3, 8, 34), settings)
    assert logits.shape == (3, 8, 34)
    assert logits.isfinite().all()


@pytest.fixture
def attention_network():
    settings = TrainingSettings(network="attention_unet", inputs="dose", scaling="min_max", poolings=2)
    torch.manual_seed(0)
    network = build_network(settings)
    channels = torch.randn(1, 16, 16, 80).numpy()
    with torch.no_grad():
        for _ in range(20):  # Gives the normalisations statistics that are not the identity.
            network(as_batch(channels[..., :16], CPU))
        plain = network.eval()(as_batch(channels, CPU))[0, 0]
    return frozen_network(weights_of(network), settings, CPU), as_batch(channels, CPU), settings, plain


def test_the_fast_path_gives_what_the_plain_network_gives(attention_network):
    *arguments, plain = attention_network
    assert (predict_logits(*arguments) - plain).abs().mean() < 0.05 * plain.std()


def test_windows_give_what_one_pass_gives(attention_network, monkeypatch):
    *arguments, plain = attention_network
    monkeypatch.setattr(inference, "_LARGEST_WINDOW_VOXELS", 48)
    assert np.corrcoef(predict_logits(*arguments).ravel(), plain.ravel())[0, 1] > 0.98


@pytest.mark.parametrize(("size", "window"), [(24, 24), (160, 160), (200, 116), (300, 124)])
def test_windows_are_no_wider_than_they_need_be(size, window):
    assert inference._even_window(size, 32, 4) == window
