"""Ablations reach the models that they name, and cheap experiments notice them."""

import importlib

import numpy as np
import pytest

import jaxorg as jo
from experiments._runner import Ablation, BaseSettings, execute_experiment

CHEAP_EXPERIMENTS = ["infomax.water_filling"]
MAP = jo.models.Kohonen(jo.Sheet(4), rate=jo.Exponential(0.5, 0.1))
ROWS = jo.stimuli.Dataset(np.random.default_rng(0).random((20, 16)))


def train(model=MAP, steps=32):
    return jo.run(model, ROWS, steps=steps, key=0).state.weights


@pytest.mark.slow
def test_ablations_reach_fast_paths_and_existing_models_and_then_end():
    start, trained = train(steps=0), train()
    with Ablation.of_learning(jo.models.Kohonen).apply():
        np.testing.assert_array_equal(train(), start)
        np.testing.assert_array_equal(train(jo.averaged(MAP)), start)
    with Ablation.of_parameters("no neighbours", jo.models.Kohonen, radius=0).apply():
        ablated = train()
        table = jo.sweep(MAP, ROWS, steps=32, over={"radius": [2.0]})
    np.testing.assert_allclose(ablated, train(jo.replace(MAP, {"radius": 0})), atol=1e-6)
    np.testing.assert_allclose(table["weights"][0, 0], ablated, atol=1e-6)
    with Ablation.of_function("no step", jo.models.Kohonen, "step", lambda _, m, s, *x: s).apply():
        np.testing.assert_array_equal(train(), start)
    np.testing.assert_array_equal(train(), trained)


@pytest.mark.slow
@pytest.mark.parametrize("name", CHEAP_EXPERIMENTS)
def test_each_ablation_fails_a_claim(name):
    assert (
        execute_experiment(importlib.import_module(f"experiments.{name}"), ["--quick", "--ablate"])
        == 0
    )


def test_the_largest_seed_runs_and_differs_from_its_neighbour():
    seeds = [*BaseSettings(2**32 - 1).seed_range(2), 2**32 - 1]
    table = jo.sweep(MAP, ROWS, steps=0, seeds=seeds)
    expected = jo.run(MAP, ROWS, steps=0, key=BaseSettings(2**32 - 1).key).state.weights
    np.testing.assert_array_equal(table["weights"].sel(seed=2**32 - 1), expected)
    assert not np.array_equal(table["weights"][0], table["weights"][1])
