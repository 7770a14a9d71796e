"""GCAL: gain control, adaptation and lateral connections."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY
from functools import partial
from typing import Any, Literal

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from jaxorg.engine import (
    Block,
    Model,
    Param,
    Rule,
    State,
    Stimulus,
    count,
    derived,
    param,
    replace,
    static,
)
from jaxorg.errors import InputError
from jaxorg.parts import (
    ConnectionFields,
    Sheet,
    blur,
    compute_spectrum,
    compute_squared_displacements,
    convolve,
    evaluate_kernel,
    unit_sum,
)
from jaxorg.parts.connections import Synapses
from jaxorg.parts.outgoing import OutgoingWeights, choose_stride
from jaxorg.stimuli import Binocular, MovingGaussians, OrientedGaussians

Cells = Float[Array, "rows columns"]
Change = tuple[Synapses, Synapses, Cells]


class GCALState(State):
    """The state of `GCAL`.

    Attributes:
        afferent: A, the weights from the LGN, in the layout of `GCAL.afferents`.
        inhibitory: I, the lateral inhibitory weights, in the layout of `GCAL.laterals`.
        threshold: θ, each cell's threshold, shape (rows, columns).
        average: ȳ, each cell's smoothed activity, shape (rows, columns).
    """

    afferent: Synapses
    inhibitory: Synapses
    threshold: Cells
    average: Cells


class GCAL(Rule[GCALState]):
    """A retina, ON and OFF cells with gain control, and a V1 that settles, learns and adapts.

        d = [±gain · DoG∗image]₊,    LGN = d / (k + gain_control · G∗(d/k))
        y ← [drive · A·LGN + excitation · E·y − inhibition · I·y − θ]₊
        A, I ← (w + η pre·y) / Σ,    ȳ ← ȳ + smoothing (y − ȳ),    θ ← θ + adaptation (ȳ − target)

    Stevens, Law, Antolík & Bednar 2013, J Neurosci 33:15747, with Topographica's values. The retina
    is cropped to the part that reaches V1, and the excitatory Gaussian keeps the 0.1% that
    Topographica truncates. Gradients pass through settling and learning. The paper's size is
    `density=98, area=1.5`.

    Args:
        density: The number of V1 cells per unit length of visual space.
        area: The side of V1, in units of visual space. An input has `input_shape`, or is flattened.
        retinal_density: The number of retinal and LGN cells per unit length of visual space.
        settling: The number of lateral iterations after the afferent one.
        gain: The gain of the LGN's difference-of-Gaussians filter.
        k: The constant in the denominator of the gain control.
        gain_control: The strength of the gain control. At 0, with `k` = 1, there is none.
        drive: The strength of the afferent input to V1.
        excitation: The strength of the lateral excitation E.
        inhibition: The strength of the lateral inhibition I.
        excitatory_width: The σ of the Gaussian E, in units of visual space.
        afferent_rate: η of the afferent weights, before division by a field's number of synapses.
        inhibitory_rate: η of the inhibitory weights, before division by a field's number of
            synapses.
        threshold: The initial threshold θ of every cell.
        target: The target of each cell's smoothed activity ȳ.
        smoothing: The update rate of ȳ, per step.
        adaptation: The learning rate of the thresholds. At 0 they stay at `threshold`.
        inhibitory_width: The σ of the initial inhibitory weights, in units of visual space.
        wrap: Whether V1 is a torus. The retina keeps its margin, so that gratings have no seam;
            the training images must repeat every `area` · `retinal_density` cells.
        eyes: The number of retinas. Gain control pools the mean of both.
        frames: The number of consecutive images in one input. Each has its own afferent weights,
            as for LGN cells with lags of `frames` − 1 to 0 presentations.
        lgn_radius: The radius of the difference of Gaussians, in units of visual space.
        pool_radius: The radius of the gain control's pool G, in the same units.
        afferent_radius: The radius of A, and the σ of its initial weights, in the same units.
        inhibitory_radius: The radius of I, in the same units.

    Raises:
        InputError: If `area` or a radius is not positive or does not fit a torus; at
            initialisation, if the stimulus does not fit the retina.

    Examples:
        >>> import jaxorg as jo
        >>> blobs = jo.stimuli.OrientedGaussians()
        >>> result = jo.run(jo.models.GCAL(density=16), blobs, steps=50, key=0)
        >>> result.model.orientation_fields(result.state).shape
        (16, 16, 13, 13)
    """

    density: int = count(48, low=5)
    area: float = static(1)
    retinal_density: int = count(24, low=5)
    settling: int = count(15, low=0)
    _: KW_ONLY
    gain: Param = param(13.98, low=0)
    k: Param = param(0.11, above=0)
    gain_control: Param = param(0.6, low=0)
    drive: Param = param(1.5, low=0)
    excitation: Param = param(1.7, low=0)
    inhibition: Param = param(1.4, low=0)
    excitatory_width: Param = param(0.025, above=0)
    afferent_rate: Param = param(0.1, low=0)
    inhibitory_rate: Param = param(0.3, low=0)
    threshold: Param = param(0.2)
    target: Param = param(0.024, low=0)
    smoothing: Param = param(0.009, low=0, high=1)
    adaptation: Param = param(0.01, low=0)
    inhibitory_width: Param = param(0.075, above=0, scheduled=False)
    wrap: bool = static(False)
    eyes: Literal[1, 2] = static(1)
    frames: int = count(1)
    lgn_radius: float = static(0.375)
    pool_radius: float = static(0.25)
    afferent_radius: float = static(0.271)
    inhibitory_radius: float = static(0.23)

    def validate(self) -> None:
        """Check `area` and the radii, and that a torus has whole cells and fits its fields."""
        for name in ("area", "lgn_radius", "pool_radius", "afferent_radius", "inhibitory_radius"):
            value = getattr(self, name)
            if type(value) not in (int, float) or not 0 < value < math.inf:
                raise InputError(f"GCAL.{name} is {value!r}; it must be a finite number above 0.")
        sides = self.area * self.density, self.area * self.retinal_density
        if min(sides) < 1 or (self.wrap and not all(math.isclose(s, round(s)) for s in sides)):
            raise InputError(
                f"GCAL.area is {self.area}, so V1 is {sides[0]:g} cells wide and its part of the "
                f"retina {sides[1]:g}. Both must be at least 1, and with wrap=True integers."
            )
        if (
            self.wrap
            and 2 * self._convert_to_cells(self.inhibitory_radius, self.density) >= sides[0]
        ):
            raise InputError(
                f"GCAL.inhibitory_radius is {self.inhibitory_radius}, so a field overlaps itself "
                f"on a torus with area={self.area}."
            )

    @property
    def retina(self) -> Sheet:
        """The retinal sheet. Its margin excludes edge effects from V1, so it can be a torus."""
        radii = self.lgn_radius, self.pool_radius, self.afferent_radius
        margin = 1 + sum(self._convert_to_cells(radius, self.retinal_density) for radius in radii)
        return Sheet((round(self.area * self.retinal_density) + 2 * margin,) * 2, wrap=True)

    @property
    def cortex(self) -> Sheet:
        """The sheet of V1 cells."""
        return Sheet((round(self.area * self.density),) * 2, wrap=self.wrap)

    @property
    def input_shape(self) -> tuple[int, ...]:
        """The shape of one input: (eyes, frames, rows, columns), without the axes of length 1."""
        return *(length for length in (self.eyes, self.frames) if length > 1), *self.retina.shape

    @property
    def afferents(self) -> ConnectionFields:
        """The connection fields to V1 from the ON and OFF cells of each eye and frame."""
        radius = self._convert_to_cells(self.afferent_radius, self.retinal_density)
        scale, channels = self.retinal_density / self.density, 2 * self.eyes * self.frames
        return ConnectionFields(self.retina, self.cortex, radius, scale, channels)

    @property
    def laterals(self) -> ConnectionFields:
        """The inhibitory connection fields within V1."""
        radius = self._convert_to_cells(self.inhibitory_radius, self.density)
        return ConnectionFields(self.cortex, self.cortex, radius)

    def make_gaussians(self, contrast: Any = 1.0) -> Stimulus:
        """Return the paper's elongated Gaussians, adapted to this model's geometry.

        An image has int(2 · area²) of them, or on a torus one for each unit of area. With several
        frames they move by 1/12 unit per frame. With two eyes they have Topographica's random
        imbalance between the eyes.

        Args:
            contrast: The peak of a Gaussian.

        Returns:
            `OrientedGaussians` or `MovingGaussians`, inside `Binocular` for two eyes.
        """
        scale = self.retinal_density / 24
        settings: dict[str, Any] = {
            "side": self.retina.shape[0],
            "number": max(1, round(self.area**2) if self.wrap else int(2 * self.area**2)),
            "length": 4.95 * scale,
            "width": 1.06 * scale,
            "reach": (self.area / 2 + (0 if self.wrap else 0.25)) * self.retinal_density,
            "contrast": contrast,
            "period": self._period,
        }
        scene = OrientedGaussians(**settings)
        if self.frames > 1:
            scene = MovingGaussians(**settings, frames=self.frames, speed=2 * scale)
        return scene if self.eyes == 1 else Binocular(scene, noise=0, imbalance=0.7)

    def init(self, key: PRNGKeyArray, stimulus: Stimulus) -> GCALState:
        """Return the initial state."""
        self._validate_stimulus(stimulus)
        afferent_key, lateral_key = jax.random.split(key)
        return GCALState(
            self.afferents.random(afferent_key, self.afferent_radius * self.retinal_density),
            self.laterals.random(lateral_key, self.inhibitory_width * self.density),
            jnp.full(self.cortex.shape, self.threshold),
            jnp.full(self.cortex.shape, self.target),
        )

    def lgn(self, image: Array) -> Float[Array, "channels side side"]:
        """Return the activity of the ON and then the OFF cells, for each eye and within it frame.

        `image` has `input_shape`. A single image is shown to all eyes and frames, and one image
        for each eye to all frames.
        """
        (centre_surround, pool), retina = self._filters, self.retina
        shapes = {
            self.eyes * self.frames: (self.eyes, self.frames),
            self.eyes: (self.eyes, 1),
            1: (1, 1),
        }
        if image.size / retina.units not in shapes:
            raise InputError(f"image has shape {image.shape}, but GCAL takes {self.input_shape}.")
        images = image.reshape(*shapes[image.size // retina.units], *retina.shape)
        contrast = convolve(retina, centre_surround, images)
        d = jax.nn.relu(self.gain * jnp.stack([contrast, -contrast], 2))
        activity = d / (self.k + self.gain_control * convolve(retina, pool, d.mean(0) / self.k))
        return jnp.broadcast_to(activity, (self.eyes, self.frames, 2, *retina.shape)).reshape(
            -1, *retina.shape
        )

    def feedforward(self, state: GCALState, image: Array) -> Cells:
        """Return A·LGN, the response without lateral input or threshold, for measuring maps."""
        return self.afferents.transmit(state.afferent, self.lgn(image))

    def respond(self, state: GCALState, image: Array) -> Cells:
        """Return V1's activity after `settling` lateral iterations."""
        return self._compute_settled_activity(state, self.lgn(image))

    def change(self, state: GCALState, x: Array, key: PRNGKeyArray) -> Change:
        """Return the update for one input, before the learning rate is applied."""
        lgn = self.lgn(x)
        y = self._compute_settled_activity(state, lgn)
        return self.afferents.hebbian(lgn, y), self.laterals.hebbian(y, y), y

    def apply(self, state: GCALState, change: Change) -> GCALState:
        """Return the state after the update `change`."""
        (afferent, lateral, y), afferents, laterals = change, self.afferents, self.laterals
        return GCALState(
            afferents.normalised(state.afferent + self.afferent_rate / afferents.size * afferent),
            laterals.normalised(state.inhibitory + self.inhibitory_rate / laterals.size * lateral),
            *self._adapt_thresholds(state, y),
        )

    def get_stride(self, state: GCALState, x: Array) -> int:
        """Return the number of steps that `advance` computes together."""
        return choose_stride(state.inhibitory)

    def advance(self, state: GCALState, block: Block) -> GCALState:
        """Run a block of steps, and skip the synapses of inactive cells where that is faster."""
        stride = choose_stride(state.inhibitory)
        if block.is_differentiable or stride == 1:
            return super().advance(state, block)
        strides = jax.tree.map(lambda leaf: leaf.reshape(-1, stride, *leaf.shape[1:]), block)
        return jax.lax.scan(lambda *inputs: (self._run_stride(*inputs), None), state, strides)[0]

    def _run_stride(self, state: GCALState, block: Block) -> GCALState:
        def run_step(model: GCAL, carry: Any, x: Array, _: PRNGKeyArray) -> Any:
            (state, inhibitory), lgn, afferents = carry, model.lgn(x), model.afferents
            y = model._compute_settled_activity(state, lgn, inhibitory.transmit)
            post = model.afferent_rate / afferents.size * y
            afferent = afferents.update_cells(state.afferent, lgn, post, (y != 0) | is_unnormalised)
            return (
                GCALState(afferent, state.inhibitory, *model._adapt_thresholds(state, y)),
                inhibitory.update(y, model.inhibitory_rate / model.laterals.size * y),
            )

        # Weights that the caller has edited are normalised in inactive cells too, as by `step`.
        totals = self.afferents.on_sheet(self.afferents.sum_weights(state.afferent))
        is_unnormalised = abs(totals - 1) > 64 * jnp.finfo(totals.dtype).eps
        inhibitory = OutgoingWeights.from_synapses(self.laterals, state.inhibitory)
        state, inhibitory = block.scan(run_step, (state, inhibitory))
        return replace(state, {"inhibitory": inhibitory.to_synapses(state.inhibitory)})

    def _adapt_thresholds(self, state: GCALState, y: Cells) -> tuple[Cells, Cells]:
        average = state.average + self.smoothing * (y - state.average)
        return state.threshold + self.adaptation * (average - self.target), average

    def orientation_fields(self, state: GCALState) -> Float[Array, "rows columns side side"]:
        """Return each cell's ON weights minus its OFF weights, summed over eyes and frames."""
        fields = self.afferents.unfold(state.afferent)
        return (fields[:, :, ::2] - fields[:, :, 1::2]).sum(2)

    def ocularity(self, state: GCALState) -> Cells:
        """Return each cell's total weight from the right eye minus that from the left eye.

        Raises:
            InputError: If the model has one eye.
        """
        if self.eyes != 2:
            raise InputError(f"Ocularity needs GCAL with eyes=2, but eyes is {self.eyes}.")
        left, right = map(self.afferents.sum_weights, jnp.split(state.afferent, 2, -1))
        return self.afferents.on_sheet(right - left)

    def _compute_settled_activity(
        self, state: GCALState, lgn: Array, inhibit: Callable[[Cells], Cells] | None = None
    ) -> Cells:
        inhibit = inhibit or partial(self.laterals.transmit, state.inhibitory)
        afferent_input = self.drive * self.afferents.transmit(state.afferent, lgn) - state.threshold

        def update_activity(_: int, y: Cells) -> Cells:
            excitation = self.excitation * blur(
                self.cortex, self.excitatory_width * self.density, y
            )
            inhibition = self.inhibition * inhibit(y)
            return jax.nn.relu(afferent_input + excitation - inhibition)

        return jax.lax.fori_loop(0, self.settling, update_activity, jax.nn.relu(afferent_input))

    def _validate_stimulus(self, stimulus: Stimulus) -> None:
        shape = self.input_shape
        if stimulus.shape not in (shape, (math.prod(shape),)):
            raise InputError(
                f"GCAL with area={self.area}, retinal_density={self.retinal_density}, "
                f"eyes={self.eyes} and frames={self.frames} takes {shape} images, but the stimulus "
                f"has shape {stimulus.shape}. `make_gaussians` returns a stimulus that fits."
            )
        scene = stimulus.scene if isinstance(stimulus, Binocular) else stimulus
        if self.wrap and isinstance(scene, OrientedGaussians) and scene.period != self._period:
            raise InputError(
                f"GCAL with wrap=True needs Gaussians with period={self._period}, but their period "
                f"is {scene.period}. `make_gaussians` returns a stimulus that fits."
            )

    @property
    def _period(self) -> int | None:
        return round(self.area * self.retinal_density) if self.wrap else None

    @staticmethod
    def _convert_to_cells(radius: float, density: int) -> int:
        return math.ceil(radius * density) - 1

    @derived
    def _filters(self) -> tuple[Array, Array]:
        squared = compute_squared_displacements(self.retina)

        def compute_gaussian_spectrum(width: float, radius: float) -> Array:
            is_inside = squared <= (self._convert_to_cells(radius, self.retinal_density) + 0.5) ** 2
            values = evaluate_kernel("gaussian", squared, width * self.retinal_density)
            return compute_spectrum(unit_sum(values * is_inside, (0, 1)))

        centre, surround = (
            compute_gaussian_spectrum(0.037, self.lgn_radius),
            compute_gaussian_spectrum(0.148, self.lgn_radius),
        )
        return centre - surround, compute_gaussian_spectrum(0.125, self.pool_radius)

    @classmethod
    def usual(cls) -> tuple[Model, Stimulus | None]:
        """Return the default model and stimulus."""
        return cls(), OrientedGaussians()

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        small = cls(6, retinal_density=6, settling=2, excitatory_width=0.1, excitation=1)
        model = replace(small, {"wrap": True, "eyes": 2, "frames": 2})
        side = model.retina.shape[0]
        clips = MovingGaussians(side, 1, length=2, reach=3, variety=0.9, period=6, frames=2)
        return [(model, Binocular(clips, imbalance=0.7))]
