"""The authors of each experiment's models, and the reviews that discuss them. Imports no JAX."""

from typing import NamedTuple

from jaxorg.errors import InputError, suggest_alternatives

REVIEW_NAMES = "anderson", "arbib", "intrator", "linsker", "malsburg"
"""The values of `--review`. Each has the page docs/reviews/NAME.md."""


class Attribution(NamedTuple):
    """The origin of an experiment.

    Attributes:
        authors: Who proposed the models that the experiment runs.
        review_names: The reviews whose pages list the experiment. Empty if none does.
    """

    authors: str
    review_names: tuple[str, ...] = ()


_ANDERSON, _ARBIB, _INTRATOR, _LINSKER, _MALSBURG = ((name,) for name in REVIEW_NAMES)
_BCM_AUTHORS = "Bienenstock, Cooper & Munro"
_GCAL_AUTHORS = "Stevens, Law, Antolík & Bednar"
_PROJECT = "this project"

ATTRIBUTIONS = {
    "analysis.gradient_check": Attribution(f"{_PROJECT}, on Oja, Linsker and Kohonen"),
    "analysis.infer_a_rule": Attribution("Confavreux et al.; Mehta et al."),
    "analysis.learn_a_rule": Attribution(f"{_PROJECT}, on Oja"),
    "analysis.learn_a_schedule": Attribution(f"{_PROJECT}, on Kohonen"),
    "analysis.recover_parameters": Attribution(f"{_PROJECT}, on Kohonen"),
    "analysis.stability": Attribution(f"{_PROJECT}, on Linsker"),
    "assemblies.composition": Attribution("Anderson", _ANDERSON),
    "assemblies.loops": Attribution("Anderson", _ANDERSON),
    "assemblies.memories": Attribution("Anderson et al.; Kosko; Hopfield", _ANDERSON),
    "assemblies.scalar_paths": Attribution("Anderson", _ANDERSON),
    "assemblies.shared_module": Attribution("Anderson", _ANDERSON),
    "assemblies.vector_paths": Attribution("Anderson", _ANDERSON),
    "bcm.coding": Attribution("Intrator; Barlow", _INTRATOR),
    "bcm.coincidences": Attribution("Intrator", _INTRATOR),
    "bcm.optimal_code": Attribution("Intrator", _INTRATOR),
    "bcm.rearing": Attribution("Clothiaux, Bear & Cooper"),
    "bcm.selectivity": Attribution(_BCM_AUTHORS, _INTRATOR + _LINSKER),
    "bcm.sparse_codes": Attribution(f"{_BCM_AUTHORS}; Földiák; Olshausen & Field", _INTRATOR),
    "bcm.theorem": Attribution("Intrator & Cooper", _INTRATOR),
    "bcm.triplets": Attribution("Pfister & Gerstner"),
    "binding.cocktail_party": Attribution("von der Malsburg & Schneider", _MALSBURG),
    "binding.control_growth": Attribution("Zhu, Bergmann & von der Malsburg", _MALSBURG),
    "binding.dynamic_links": Attribution("Wiskott & von der Malsburg; Wolfrum et al.", _MALSBURG),
    "binding.faces": Attribution(
        "Lades et al.; Wiskott & von der Malsburg; Wolfrum et al.", _MALSBURG
    ),
    "binding.layers": Attribution("Wersing, Steil & Ritter", _MALSBURG),
    "binding.segmentation": Attribution("Wang et al.; von der Malsburg & Buhmann", _MALSBURG),
    "binding.sound": Attribution(f"{_PROJECT}, on von der Malsburg & Schneider", _MALSBURG),
    "columns.contrast": Attribution(_GCAL_AUTHORS),
    "columns.eye_opening": Attribution(_GCAL_AUTHORS),
    "columns.feature_space": Attribution(
        "Obermayer, Blasdel & Schulten; Durbin & Mitchison", _ARBIB + _LINSKER
    ),
    "columns.gcal": Attribution(_GCAL_AUTHORS),
    "columns.joint_maps": Attribution(f"{_PROJECT}, on {_GCAL_AUTHORS}"),
    "columns.malsburg": Attribution("von der Malsburg", _ARBIB + _LINSKER + _MALSBURG),
    "columns.miller": Attribution("Miller, Keller & Stryker; Miller", _LINSKER + _MALSBURG),
    "columns.prenatal": Attribution(
        "von der Malsburg & Cowan; Grabska-Barwinska & von der Malsburg", _LINSKER + _MALSBURG
    ),
    "columns.swindale": Attribution("Swindale", _LINSKER),
    "columns.two_eyes": Attribution("von der Malsburg & Willshaw; von der Malsburg", _LINSKER),
    "competitive.animals": Attribution("Ritter & Kohonen", _ARBIB),
    "competitive.arm": Attribution("Ritter, Martinetz & Schulten", _ARBIB),
    "competitive.clustering": Attribution(
        "Kohonen; Carpenter & Grossberg; Rumelhart & Zipser", _LINSKER
    ),
    "competitive.compression": Attribution("Kohonen; Luttrell", _ARBIB),
    "competitive.conflict": Attribution("Kohonen; Ritter & Schulten", _ARBIB),
    "competitive.digits": Attribution("Kohonen", _ARBIB),
    "competitive.magnification": Attribution("Kohonen; Ritter; Zador", _ARBIB + _LINSKER),
    "competitive.ordering": Attribution("Kohonen; Erwin, Obermayer & Schulten", _ARBIB + _LINSKER),
    "competitive.phonemes": Attribution("Kohonen", _ARBIB),
    "competitive.reorganisation": Attribution("Kohonen", _ARBIB),
    "competitive.salesman": Attribution("Durbin & Willshaw; Kohonen", _ARBIB + _LINSKER),
    "competitive.semantics": Attribution("Ritter & Kohonen", _ARBIB),
    "competitive.time_series": Attribution("Kohonen; Martinetz, Berkovich & Schulten", _ARBIB),
    "competitive.transitions": Attribution("Graepel, Burger & Obermayer; Durbin & Willshaw"),
    "competitive.unfolding": Attribution("Kohonen; Ritter", _ARBIB + _LINSKER),
    "competitive.variants": Attribution(
        "Kohonen; Martinetz et al.; DeSieno; Heskes; Linsker", _LINSKER
    ),
    "cooperative.correspondence": Attribution("Marr & Poggio; Dev; Prager & Arbib", _ARBIB),
    "cooperative.ising": Attribution("Ising; Onsager", _ARBIB),
    "cooperative.maxselector": Attribution("Didday; Amari & Arbib", _ARBIB),
    "cooperative.turing": Attribution("Turing; Schnakenberg", _ARBIB + _LINSKER),
    "cortex.calibration": Attribution(_PROJECT),
    "cortex.comparison": Attribution(_PROJECT),
    "cortex.illumination": Attribution(_PROJECT),
    "cortex.long_range": Attribution("Wolf; Kaschube et al."),
    "cortex.measurement": Attribution(_PROJECT),
    "hebbian.eigenfunctions": Attribution("Linsker; MacKay & Miller", _LINSKER),
    "hebbian.layers": Attribution("Linsker", _LINSKER),
    "hebbian.orientation": Attribution("Linsker", _LINSKER + _MALSBURG),
    "hebbian.phase_diagram": Attribution("Linsker; MacKay & Miller", _LINSKER),
    "hebbian.redundancy": Attribution(
        "Uttley; Földiák; Barlow; Pearlmutter & Hinton", _INTRATOR + _LINSKER
    ),
    "hebbian.sparse_coding": Attribution("Olshausen & Field", _INTRATOR + _MALSBURG),
    "hebbian.variance": Attribution("Oja; Sanger; Miller & MacKay; Yuille et al.", _LINSKER),
    "infomax.filters": Attribution("Linsker; Atick & Redlich", _LINSKER),
    "infomax.local_rules": Attribution("Linsker; Bell & Sejnowski", _LINSKER),
    "infomax.ordered_maps": Attribution("Linsker", _LINSKER),
    "infomax.orientation": Attribution("Linsker", _LINSKER),
    "infomax.water_filling": Attribution("Linsker", _LINSKER),
    "retinotopy.activity": Attribution(
        "Willshaw & von der Malsburg; Takeuchi & Amari", _LINSKER + _MALSBURG
    ),
    "retinotopy.genotypes": Attribution("Koulakov; Gierer; Hjorth et al."),
    "retinotopy.haussler": Attribution("Häussler & von der Malsburg", _MALSBURG),
    "retinotopy.knock_in": Attribution(
        "Sperry; Hope et al.; Overton & Arbib; Whitelaw & Cowan; Fraser"
    ),
    "retinotopy.mechanisms": Attribution(
        "Willshaw & von der Malsburg; Hope et al.; Overton & Arbib; Whitelaw & Cowan; Fraser",
        _ARBIB + _LINSKER + _MALSBURG,
    ),
    "retinotopy.surgeries": Attribution(
        "Sperry; Willshaw & von der Malsburg; Hope et al.; Overton & Arbib; and others",
        _ARBIB + _LINSKER + _MALSBURG,
    ),
}


def get_attribution(experiment_name: str) -> Attribution:
    """Return the entry of `ATTRIBUTIONS`, or a placeholder for an experiment that has none."""
    return ATTRIBUTIONS.get(experiment_name, Attribution("authors not recorded"))


def list_review_experiments(review_name: str) -> list[str]:
    """Return the names of a review's experiments. `review_name` is case-insensitive.

    Raises:
        InputError: If `review_name` is not in `REVIEW_NAMES`.
    """
    key = review_name.lower()
    if key not in REVIEW_NAMES:
        raise InputError(
            f"`review` is {review_name!r}, which is not the name of a review. "
            f"{suggest_alternatives(key, REVIEW_NAMES)}"
        )
    return [name for name, attribution in ATTRIBUTIONS.items() if key in attribution.review_names]
