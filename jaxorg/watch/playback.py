"""A scene's run, one frame at a time."""

from matplotlib.axes import Axes

from jaxorg.engine import Setup, get_field, replace, run
from jaxorg.watch.scenes import Scene


class Playback:
    """Every frame resumes one compiled run, so a slider changes a number and nothing recompiles."""

    def __init__(self, scene: Scene, seed: int = 0) -> None:
        self.scene, self.setup = scene, Setup(scene.model, scene.stimulus)
        self.restart(seed)

    def restart(self, seed: int) -> None:
        """Reset the run to step 0 with `seed`."""
        horizon = self.scene.steps * self.scene.frames
        self.seed = seed
        self.result = run(self.setup.model, self.setup.stimulus, steps=0, key=seed, horizon=horizon)

    def advance(self) -> None:
        """Run the steps of one frame."""
        self.result = run(
            self.setup.model, self.setup.stimulus, steps=self.scene.steps, resume=self.result
        )

    def get_parameter(self, name: str) -> float:
        """Return the current value of the parameter `name`."""
        return float(get_field(self.setup, name)[1])

    def set_parameter(self, name: str, value: float) -> None:
        """Set the parameter `name` for subsequent frames."""
        self.setup = replace(self.setup, {name: value})

    def draw(self, axes: Axes) -> None:
        """Clear `axes` and draw the current state."""
        axes.clear()
        self.scene.draw(axes, self.result.model, self.result.state)
        axes.set_title(f"{self.scene.title}\nstep {int(self.result.step):,}, seed {self.seed}")
