"""Every model at any size. `n` scales the work of a step, and 1 is the size of its experiments."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import jaxorg as jo
from jaxorg import Sheet, averaged, stimuli
from jaxorg import models as m


class Case(NamedTuple):
    """`work` is the number of elements that a step processes; `unit` names them."""

    model: Any
    stimulus: Any
    work: float
    unit: str


def scale_size(base_size: int, n: float, power: int = 1) -> int:
    """Return a size for which size**power is about `n` times base_size**power."""
    return max(2, round(base_size * n ** (1 / power)))


def sample_uniform(*shape: int) -> np.ndarray:
    return np.random.default_rng(7).uniform(0.1, 1, shape)


def make_gram_matrix(side: int) -> np.ndarray:
    columns = sample_uniform(side, side) - 0.55
    return columns @ columns.T / side


def make_random_dataset(inputs: int) -> Any:
    return stimuli.Dataset((sample_uniform(500, inputs) - 0.55) / inputs**0.5)


def make_square_sheet(base_size: int, n: float, wrap: bool = False, power: int = 2) -> Sheet:
    return Sheet((2 * math.ceil(scale_size(base_size, n, power) / 2),) * 2, wrap=wrap)


def make_sheet_builder(
    model_class: Any, base_size: int, **settings: Any
) -> Callable[[float], Case]:
    def build_case(n: float) -> Case:
        sheet = make_square_sheet(base_size, n, wrap=True)
        return Case(model_class(sheet, **settings), None, sheet.units, "cells")

    return build_case


def make_feature_map_builder(model_class: Any, **settings: Any) -> Callable[[float], Case]:
    def build_case(n: float) -> Case:
        sheet = make_square_sheet(20, n)
        return Case(
            model_class(sheet, **settings),
            stimuli.Dataset(sample_uniform(500, 6)),
            sheet.units,
            "units",
        )

    return build_case


def make_cell_builder(model_class: Any, **settings: Any) -> Callable[[float], Case]:
    return lambda n: Case(
        model_class(**settings),
        make_random_dataset(scale_size(200, n)),
        scale_size(200, n),
        "inputs",
    )


def make_layer_builder(
    model_class: Any, batch: int | None = None, **settings: Any
) -> Callable[[float], Case]:
    def build_case(n: float) -> Case:
        cells, inputs = scale_size(24, n, 2), scale_size(144, n, 2)
        model = model_class(cells, **settings)
        model = averaged(model, batch) if batch else model
        return Case(model, make_random_dataset(inputs), cells * inputs, "synapses")

    return build_case


def make_matrix_builder(
    build: Callable[[np.ndarray], Any], base_size: int = 150
) -> Callable[[float], Case]:
    def build_case(n: float) -> Case:
        side = scale_size(base_size, n, 2)
        model = build(make_gram_matrix(side))
        return Case(model, make_onsets(side) if model.takes_input else None, side**2, "links")

    return build_case


def make_array_builder(
    build: Callable[[np.ndarray], Any], *base_size: int
) -> Callable[[float], Case]:
    """Scale the last two axes of `base_size`, or its only axis."""

    def build_case(n: float) -> Case:
        values = sample_uniform(
            *base_size[:-2], *(scale_size(side, n, len(base_size[-2:])) for side in base_size[-2:])
        )
        return Case(build(values), None, values.size, "cells")

    return build_case


def make_onsets(cells: int) -> Any:
    return stimuli.Onsets(np.arange(cells) % 4)


def make_projection_builder(
    model_class: Any, pairs: bool = True, **settings: Any
) -> Callable[[float], Case]:
    def build_case(n: float) -> Case:
        sheet = make_square_sheet(10, n, power=4 if pairs else 2)
        model = model_class(m.Anatomy.intact(sheet.shape, sheet.shape), **settings)
        work = (sheet.units**2, "pairs") if pairs else (sheet.units, "fibres")
        return Case(model, None, *work)

    return build_case


def make_mouse(cell_count: int) -> Any:
    return m.MouseAnatomy.from_genotype("wild type", cell_count)


def make_matcher_builder(build: Callable[[Sheet], Any]) -> Callable[[float], Case]:
    return lambda n: Case(
        build(make_square_sheet(10, n)), None, make_square_sheet(10, n).units, "nodes"
    )


def build_network_case(n: float) -> Case:
    modules = scale_size(30, n)
    wiring = jo.parts.Wiring.loops(modules, [range(modules)])
    cues = stimuli.Dataset(sample_uniform(4, modules, 32) - 0.55)
    return Case(m.NetworkOfNetworks(wiring, rate=0.01, rule="delta"), cues, modules, "modules")


def build_gcal_case(n: float) -> Case:
    model = m.GCAL(density=24, retinal_density=12, area=scale_size(2, n, 2) if n >= 1 else 1)
    blobs = stimuli.OrientedGaussians(model.retina.shape[0], length=2.5, reach=6 * model.area)
    return Case(model, blobs, model.cortex.units, "cells")


def build_wave_case(n: float) -> Case:
    sheet = make_square_sheet(48, n, wrap=True)
    model = m.WaveOrientation(sheet, nearest=2, furthest=6)
    return Case(model, stimuli.RetinalWaves(sheet.shape[0]), sheet.units, "cells")


def build_malsburg_case(n: float) -> Case:
    model = m.MalsburgOrientation(scale_size(7, n, 2))
    bars = stimuli.Dataset(stimuli.make_hexagonal_bars(np.arange(9) * np.pi / 9))
    return Case(model, bars, len(model.positions), "cells")


def build_linsker_case(n: float, online: bool = False) -> Case:
    side = scale_size(25, n, 2)
    arbor = jo.parts.GridArbor(side, 5 / side)
    if online:
        return Case(m.LinskerOnline(arbor=arbor), make_random_dataset(side**2), side**2, "synapses")
    return Case(m.Linsker(arbor=arbor), None, side**2, "synapses")


def make_message_builder(model_class: Any) -> Callable[[float], Case]:
    def build_case(n: float) -> Case:
        bits = 8 + round(math.log2(n))
        return Case(
            model_class(), stimuli.Dataset(sample_uniform(50, bits) > 0.55), 2**bits, "words"
        )

    return build_case


def make_sized_builder(
    base_size: int, power: int, unit: str, build: Callable[[int], tuple[Any, Any]]
) -> Any:
    """Return a case builder whose model and stimulus are `build(size)`."""
    return lambda n: Case(
        *build(scale_size(base_size, n, power)), scale_size(base_size, n, power) ** power, unit
    )


def sample_signs(*shape: int) -> np.ndarray:
    return np.sign(sample_uniform(*shape) - 0.55)


def make_dot_pair(dot_count: int) -> tuple[np.ndarray, np.ndarray]:
    return (positions := 3 * dot_count**0.5 * sample_uniform(dot_count, 2)), positions + 1


CASES: dict[str, Callable[[float], Case]] = {
    "AmariField": make_sized_builder(96, 2, "pairs", lambda s: (m.AmariField(s), None)),
    "ArrowModel": make_projection_builder(m.ArrowModel, pairs=False),
    "ART1": make_sized_builder(
        256, 1, "templates", lambda s: (m.ART1(s), stimuli.Dataset(sample_uniform(500, 64)))
    ),
    "BatchKohonen": make_feature_map_builder(m.BatchKohonen),
    "BCM": make_layer_builder(m.BCM, rate=1e-4),
    "BellSejnowski": make_sized_builder(
        32, 2, "synapses", lambda s: (m.BellSejnowski(1e-3), make_random_dataset(s))
    ),
    "BidirectionalMemory": make_sized_builder(
        200,
        1,
        "units",
        lambda s: (m.BidirectionalMemory(sample_signs(20, s), sample_signs(20, s), 10), None),
    ),
    "BrainStateInABox": make_matrix_builder(m.BrainStateInABox),
    "BranchArrow": make_projection_builder(m.BranchArrow),
    "BurstingOscillators": make_matrix_builder(m.BurstingOscillators),
    "CocktailParty": make_sized_builder(
        20, 2, "links", lambda s: (m.CocktailParty(), make_onsets(s))
    ),
    "CompetitiveLayers": make_matrix_builder(m.CompetitiveLayers),
    "Conscience": make_feature_map_builder(m.Conscience),
    "ConstrainedHebb": make_cell_builder(m.ConstrainedHebb, constraint="sum"),
    "ControlUnits": make_matcher_builder(
        lambda s: m.ControlUnits(sample_uniform(s.units, 49, 8), s)
    ),
    "CooperativeFlow": make_sized_builder(
        100, 1, "dots", lambda s: (m.CooperativeFlow(*make_dot_pair(s)), None)
    ),
    "DevStereopsis": make_array_builder(m.DevStereopsis, 7, 64, 64),
    "DynamicLinks": make_matcher_builder(
        lambda s: m.DynamicLinks(
            sample_uniform(8, 25, s.units), s, Sheet(np.add(s.shape, 4)), (5, 5)
        )
    ),
    "ElasticGraph": make_matcher_builder(
        lambda s: m.ElasticGraph(sample_uniform(8, s.units, 9, 9), s)
    ),
    "ElasticNet": make_feature_map_builder(m.ElasticNet),
    "Foldiak": make_layer_builder(m.Foldiak),
    "FraserAdhesion": make_projection_builder(m.FraserAdhesion),
    "GCAL": build_gcal_case,
    "Gierer": make_sized_builder(2000, 1, "axons", lambda s: (m.Gierer(make_mouse(s)), None)),
    "GMaximisation": make_message_builder(m.GMaximisation),
    "Haussler": make_sheet_builder(m.Haussler, 96, dt=0.005),
    "HausslerProjection": make_projection_builder(m.HausslerProjection, dt=0.005),
    "Heskes": make_feature_map_builder(m.Heskes),
    "Hopfield": make_sized_builder(
        500, 1, "units", lambda s: (m.Hopfield(sample_signs(30, s) > 0, cues=10), None)
    ),
    "InfomaxCells": make_matrix_builder(m.InfomaxCells),
    "InfomaxColumns": make_matrix_builder(lambda c: m.InfomaxColumns(c, cells=12)),
    "InfomaxFilter": make_array_builder(m.InfomaxFilter, 256),
    "InfomaxLocalFilter": make_array_builder(m.InfomaxLocalFilter, 256),
    "InfomaxMap": make_feature_map_builder(m.InfomaxMap, tuning=0.3),
    "Informon": make_cell_builder(m.Informon),
    "Ising": make_sheet_builder(m.Ising, 64),
    "Kohonen": make_feature_map_builder(m.Kohonen),
    "Koulakov": make_sized_builder(
        300, 2, "pairs", lambda s: (m.Koulakov(make_mouse(s), iteration_count=5000), None)
    ),
    "KurtosisAscent": make_layer_builder(m.KurtosisAscent),
    "Linsker": build_linsker_case,
    "LinskerColumns": make_sized_builder(
        64,
        2,
        "cells",
        lambda s: (m.LinskerColumns(m.Linsker(), sample_uniform(25, 25) - 0.55, s), None),
    ),
    "LinskerOnline": lambda n: build_linsker_case(n, online=True),
    "LocalInfomax": make_layer_builder(m.LocalInfomax, batch=100),
    "LongRangeInteraction": make_sheet_builder(m.LongRangeInteraction, 128),
    "MalsburgCowan": make_sheet_builder(m.MalsburgCowan, 64),
    "MalsburgOrientation": build_malsburg_case,
    "MalsburgWillshawStripes": make_sheet_builder(m.MalsburgWillshawStripes, 32),
    "MarkerInduction": make_projection_builder(m.MarkerInduction),
    "MarkerStripes": make_projection_builder(m.MarkerStripes, contacts=20),
    "MarrPoggio": make_array_builder(m.MarrPoggio, 7, 64, 64),
    "MaximumEntropyCode": make_array_builder(
        lambda f: m.MaximumEntropyCode(f, 0.55, rate=1e-5), 100
    ),
    "Maxselector": make_array_builder(m.Maxselector, 100),
    "MillerOcularDominance": make_sheet_builder(m.MillerOcularDominance, 24),
    "MillerSimpleCells": make_sheet_builder(m.MillerSimpleCells, 24, radius=3),
    "NetworkOfNetworks": build_network_case,
    "NetworkRule": make_layer_builder(lambda cells: m.NetworkRule.of(0, cells=cells)),
    "NeuralGas": make_feature_map_builder(m.NeuralGas),
    "NormalisedKohonen": make_feature_map_builder(m.NormalisedKohonen),
    "Oja": make_cell_builder(m.Oja),
    "OlfactorySegmentation": make_matrix_builder(
        lambda w: m.OlfactorySegmentation(w, sample_uniform(len(w))), 50
    ),
    "PolynomialRule": make_layer_builder(
        lambda cells: m.PolynomialRule.of(m.list_terms(), cells=cells)
    ),
    "QuarticHebb": make_matrix_builder(m.QuarticHebb),
    "ReversibleCode": make_message_builder(m.ReversibleCode),
    "RumelhartZipser": make_feature_map_builder(m.RumelhartZipser),
    "Sanger": make_layer_builder(m.Sanger),
    "Schnakenberg": make_sheet_builder(m.Schnakenberg, 64),
    "SelfOrganisingControlUnits": make_sized_builder(
        12, 3, "links", lambda s: (m.SelfOrganisingControlUnits(s, dt=0.005), None)
    ),
    "SoftTopographicQuantiser": make_feature_map_builder(m.SoftTopographicQuantiser, batch=100),
    "SparseCoding": make_layer_builder(m.SparseCoding, batch=100),
    "SperryAddresses": make_projection_builder(m.SperryAddresses, pairs=False),
    "Subspace": make_layer_builder(m.Subspace),
    "SwindalePinwheels": make_sheet_builder(m.SwindalePinwheels, 128),
    "SwindaleStripes": make_sheet_builder(m.SwindaleStripes, 128),
    "TripletSTDP": lambda n: Case(m.TripletSTDP(), stimuli.PoissonSpikes(), 1, "synapses"),
    "Turing": make_sized_builder(200, 1, "cells", lambda s: (m.Turing(Sheet(s, wrap=True)), None)),
    "VectorOutputMap": make_feature_map_builder(lambda sheet: m.VectorOutputMap(m.Kohonen(sheet))),
    "VisualSegmentation": make_sized_builder(
        64, 1, "positions", lambda s: (m.VisualSegmentation(sample_signs(s, 3)), make_onsets(3 * s))
    ),
    "WaveOrientation": build_wave_case,
    "WhitelawCowan": make_projection_builder(m.WhitelawCowan),
    "WillshawMalsburg": make_projection_builder(m.WillshawMalsburg),
}
