"""Choose the bench for a simulator."""

from collections.abc import Mapping, Sequence

from pvopt_core.capabilities import supports
from pvopt_core.device.stack import Device
from pvopt_core.errors import PvoptError
from pvopt_core.registry import create
from pvopt_core.study.loading.changes import Catalog
from pvopt_core.study.simulation.bench import Bench, SimulatorLike
from pvopt_core.study.simulation.emulation import EmulatedBench


def bench_for(
    simulator: SimulatorLike,
    device: Device | None,
    names: Sequence[str],
    catalog: Catalog | None = None,
    tied: Mapping[str, str] | None = None,
) -> Bench:
    """The bench for a simulator, which may be a learned one."""
    simulator = create("simulator", simulator)
    if supports(simulator, "emulate"):
        bench: Bench = EmulatedBench(simulator, device, names, catalog, tied or {})
    elif device is None:
        raise PvoptError('the problem names no device. Add a line such as device = "cell.toml".')
    else:
        bench = Bench(simulator, device, names, catalog)
    bench.tied = tuple(tied or ())
    return bench
