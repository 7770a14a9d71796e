import itertools

import numpy as np
import pytest

import jaxorg as jo


def test_a_small_open_magnet_in_a_field_follows_boltzmann():
    sheet, temperature, field = jo.Sheet((3, 3)), 2.5, 0.3
    states = np.array(list(itertools.product([-1, 1], repeat=9)))
    energies = -states[:, sheet.edges()].prod(-1).sum(-1) - field * states.sum(-1)
    expected = np.average(energies, weights=np.exp(-energies / temperature)) / 9
    model = jo.models.Ising(sheet, temperature, field)
    result = jo.run(model, steps=60_000, key=0, record={"energy": jo.models.Ising.energy})
    assert result.records["energy"].mean() == pytest.approx(expected, abs=0.02)


def test_a_ring_of_odd_length_is_rejected():
    with pytest.raises(jo.InputError, match="even"):
        jo.models.Ising(jo.Sheet(5, wrap=True))
