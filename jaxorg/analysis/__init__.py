"""Analyses of any model: sensitivity, fixed points, stability, calibration and rule inference."""

from jaxorg.analysis.calibration import Calibration, calibrate, minimise
from jaxorg.analysis.continuation import Critical, critical_value, follow
from jaxorg.analysis.estimates import Estimate, fit_measurements
from jaxorg.analysis.fixed_points import FixedPoint, fixed_point
from jaxorg.analysis.linear_stability import Spectrum, stability
from jaxorg.analysis.motion import MotionMaps, measure_motion_maps
from jaxorg.analysis.parameter_sensitivity import UnreliableGradientWarning, sensitivity
from jaxorg.analysis.probing import Tuning, eye_dominance, orientation_tuning
from jaxorg.analysis.readouts import list_measures, read_ocularity, read_orientation_map
from jaxorg.analysis.recordings import Recording, simulate_recording
from jaxorg.analysis.rule_inference import RuleEstimate, fit_rule

__all__ = [
    "Calibration",
    "Critical",
    "Estimate",
    "FixedPoint",
    "MotionMaps",
    "Recording",
    "RuleEstimate",
    "Spectrum",
    "Tuning",
    "UnreliableGradientWarning",
    "calibrate",
    "critical_value",
    "eye_dominance",
    "fit_measurements",
    "fit_rule",
    "fixed_point",
    "follow",
    "list_measures",
    "measure_motion_maps",
    "minimise",
    "orientation_tuning",
    "read_ocularity",
    "read_orientation_map",
    "sensitivity",
    "simulate_recording",
    "stability",
]
