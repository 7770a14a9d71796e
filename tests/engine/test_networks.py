"""Equinox modules as fields of a rule."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import jaxorg as jo

POINTS = jo.stimuli.Dataset(np.random.default_rng(0).normal(size=(5, 3)), shuffle=False)


class Block(eqx.Module):
    """Has every kind of leaf that `jax.jit` refuses or would trace."""

    layers: list
    dropout: eqx.nn.Dropout
    width: int
    mode: str

    def __call__(self, x):
        for layer in self.layers:
            x = layer(x)
        return self.dropout(x)[: self.width].sum() if self.mode == "sum" else x


class LearnedRule(jo.Rule):
    network: eqx.Module
    rate: jo.Param = jo.param(0.1)

    def init(self, key, stimulus):
        return jnp.full(stimulus.shape, 0.1)

    def change(self, state, x, key):
        return jax.vmap(self.network)(jnp.stack([x, state], 1))

    def apply(self, state, change):
        return state + self.rate * change


def build_mlp(seed=0, **options):
    return eqx.nn.MLP(2, "scalar", 4, 1, key=jax.random.key(seed), **options)


def build_block():
    layers = [eqx.nn.Linear(2, 3, key=jax.random.key(0)), jnp.tanh, eqx.nn.LayerNorm(3)]
    return Block(layers, eqx.nn.Dropout(inference=True), 2, "sum")


def iterate_directly(network, rate=0.1):
    state = jnp.full(3, 0.1)
    for x in POINTS.rows:
        state += rate * jax.vmap(network)(jnp.stack([x, state], 1))
    return state


def run_rule(rule):
    return jo.run(rule, POINTS, steps=5, key=0)


@pytest.mark.parametrize("build", [build_mlp, pytest.param(build_block, marks=pytest.mark.slow)])
def test_a_network_runs_differentiates_trains_and_saves(build, tmp_path):
    network = build()
    rule = LearnedRule(network)
    np.testing.assert_allclose(run_rule(rule).state, iterate_directly(network), atol=1e-6)

    gradient = eqx.filter_grad(lambda rule: run_rule(rule).state.sum())(rule)
    expected = eqx.filter_grad(lambda network: iterate_directly(network).sum())(network)
    np.testing.assert_allclose(
        gradient.network.layers[0].weight, expected.layers[0].weight, atol=1e-5
    )
    optimiser = optax.sgd(0.01)
    updates, _ = optimiser.update(gradient, optimiser.init(eqx.filter(rule, eqx.is_array)))
    trained = run_rule(eqx.apply_updates(rule, updates))
    assert trained.state.sum() < run_rule(rule).state.sum()

    jo.save(tmp_path / "result.nc", trained)
    np.testing.assert_array_equal(
        run_rule(jo.load(tmp_path / "result.nc").model).state, trained.state
    )


@pytest.mark.slow
def test_networks_sweep_and_pass_through_plain_transformations(tmp_path):
    networks = [build_mlp(0), build_mlp(1)]
    over = {"network": networks, "rate": [0.1, 0.2]}
    table = jo.sweep(
        LearnedRule(networks[0]), POINTS, steps=5, over=over, checkpoint=tmp_path / "c"
    )
    np.testing.assert_allclose(
        table["state"][1, 1, 0], iterate_directly(networks[1], 0.2), atol=1e-6
    )
    results = jax.vmap(lambda rate: run_rule(LearnedRule(networks[1], rate)))(jnp.array([0.1, 0.2]))
    np.testing.assert_allclose(results.state, table["state"][1, :, 0], atol=1e-6)
    swapped = eqx.tree_at(lambda rule: rule.network, LearnedRule(networks[0]), networks[1])
    np.testing.assert_allclose(run_rule(swapped).state, results.state[0], atol=1e-6)


def test_a_file_names_a_users_function_but_holds_no_code(tmp_path):
    def cube(x):
        return x**3

    rule = LearnedRule(build_mlp(activation=cube))
    assert "MLP(17 parameters)" in repr(rule) and isinstance(rule.network, eqx.nn.MLP)
    jo.save(tmp_path / "rule.nc", rule)
    with pytest.raises(jo.InputError, match="functions={'network.activation'"):
        run_rule(jo.load(tmp_path / "rule.nc"))
    loaded = jo.load(tmp_path / "rule.nc", functions={"network.activation": cube})
    assert loaded.network(jnp.ones(2)) == rule.network(jnp.ones(2))
