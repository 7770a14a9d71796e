import os
from importlib.metadata import version
from pathlib import Path

# The tests are small, so compiling them costs more than running them.
FLAGS = ["--xla_backend_optimization_level=0", "--xla_cpu_parallel_codegen_split_count=1"]
if version("jaxlib").startswith("0.10."):
    FLAGS.append("--xla_cpu_use_fusion_emitters=false")
os.environ["XLA_FLAGS"] = " ".join([*FLAGS, os.environ.get("XLA_FLAGS", "")])
os.environ["MPLBACKEND"] = "Agg"

import hypothesis
import jax
import pytest

from jaxorg.backend import use_profile

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=20,
    deadline=None,
    database=None,
    suppress_health_check=[
        hypothesis.HealthCheck.function_scoped_fixture,
        hypothesis.HealthCheck.differing_executors,
    ],
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture
def x64():
    with jax.enable_x64(True):
        yield


@pytest.fixture(params=["cpu", "accelerator"])
def profile(request):
    """Runs a test under each backend profile."""
    with use_profile(request.param):
        yield request.param


@pytest.fixture
def shared_data():
    directory = Path(__file__).parents[2] / "shared" / "data"
    if not directory.is_dir():
        pytest.skip("the real data are not beside the checkout")
    return directory


@pytest.fixture
def compilations():
    """A list that grows by one for each function that JAX lowers."""
    events = []

    def record_compilation(event, duration, **details):
        if event == "/jax/core/compile/jaxpr_to_mlir_module_duration":
            events.append(details)

    jax.monitoring.register_event_duration_secs_listener(record_compilation)
    yield events
    jax.monitoring.unregister_event_duration_listener(record_compilation)


@pytest.fixture(autouse=True, scope="module")
def _forget_compiled_code():
    """Thousands of live executables would exhaust the process's memory maps."""
    yield
    jax.clear_caches()
