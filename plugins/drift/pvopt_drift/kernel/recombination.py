"""Space charge and recombination within a layer.

These depend only on the node's own n and p. So each comes as (value, derivative by Fn, derivative
by Fp), and its derivative by ψ is the sum of those two. Note that ∂n/∂Fn = n and ∂p/∂Fp = −p.
"""

from pvopt_drift.compiler.language import Lanes, Pointer, formula, lanes, unrolled
from pvopt_drift.kernel.blocks import add, negative, scaled
from pvopt_drift.kernel.functions import net_rate
from pvopt_drift.layout import Layer
from pvopt_drift.records import Level, Node, Sink, Vector

LocalTerm = tuple[Lanes, Lanes, Lanes]


@formula
def levels_at(layer: Pointer[Layer], index: int) -> Pointer[Level]:
    """The trap levels of a node."""
    return layer.levels + ((index - layer.first) * layer.trap_count if layer.knots > 1 else 0)


@formula
def shockley_read_hall(
    layer: Pointer[Layer], index: int, n: Lanes, p: Lanes, excess: Lanes
) -> tuple[LocalTerm, LocalTerm]:
    """Recombination through traps [cm⁻³s⁻¹], and their charge / q [cm⁻³]. `excess` is np − nᵢ².

    R = Nt cn cp (np − nᵢ²) / (cn n + en + cp p + ep), and the share of traps that hold an
    electron is (cn n + ep) / (cn n + en + cp p + ep).
    Shockley and Read, Phys. Rev. 87, 835 (1952).
    """
    rate = charge = lanes(0.0), lanes(0.0), lanes(0.0)
    levels = levels_at(layer, index)
    for k in range(layer.trap_count):
        level = levels[k]
        capture_n, capture_p = level.capture_n * n, level.capture_p * p
        electron_rate, hole_rate = capture_n + level.emission_n, capture_p + level.emission_p
        inverse_total_rate = 1.0 / (electron_rate + hole_rate)
        occupied = (capture_n + level.emission_p) * inverse_total_rate
        empty = (capture_p + level.emission_n) * inverse_total_rate
        scale = level.density * inverse_total_rate
        trapped_by_fn, trapped_by_fp = scale * capture_n * empty, scale * capture_p * occupied
        net = scale * level.capture_n * level.capture_p * excess
        rate = add(rate, (net, trapped_by_fn * hole_rate, -trapped_by_fp * electron_rate))
        if layer.charged:
            trapped = level.density * (level.donor * empty - level.acceptor * occupied)
            sign = -level.donor - level.acceptor
            charge = add(charge, (trapped, sign * trapped_by_fn, sign * trapped_by_fp))
    return rate, charge


@formula
def local_terms(
    layer: Pointer[Layer],
    index: int,
    node: Pointer[Node],
    state: Vector,
    carriers: tuple[Lanes, Lanes],
) -> tuple[LocalTerm, LocalTerm, LocalTerm, LocalTerm]:
    """Space charge / q [cm⁻³], then recombination by defects, radiative and Auger [cm⁻³s⁻¹].

    The last two are B (np − nᵢ²) and (Cn n + Cp p)(np − nᵢ²).
    """
    n, p = carriers
    excess = net_rate(n * p, node.intrinsic_squared, state[2] - state[1]), n * p, -(n * p)
    defects, trapped = shockley_read_hall(layer, index, n, p, excess[0])
    radiative = scaled(excess, node.radiative)
    auger_n, auger_p = node.auger_n * n, node.auger_p * p
    auger = times((auger_n + auger_p, auger_n, -auger_p), excess)
    return add((p - n + node.doping, -n, -p), trapped), defects, radiative, auger


@unrolled
def times(a: LocalTerm, b: LocalTerm) -> LocalTerm:
    """a b, with its derivatives by the product rule."""
    return a[0] * b[0], a[1] * b[0] + a[0] * b[1], a[2] * b[0] + a[0] * b[2]


@formula
def bulk_sink(
    layer: Pointer[Layer],
    index: int,
    node: Pointer[Node],
    state: Vector,
    carriers: tuple[Lanes, Lanes],
    light: Lanes,
) -> Sink:
    """(−charge, R − G, G − R), integrated over the node's width."""
    charge, defects, radiative, auger = local_terms(layer, index, node, state, carriers)
    poisson = scaled(charge, -node.width)
    recombination = scaled(add(add(defects, radiative), auger), node.width)
    loss = recombination[0] - light * node.generation
    loss_gradient = _gradient(recombination)
    return (poisson[0], loss, -loss), (_gradient(poisson), loss_gradient, negative(loss_gradient))


@unrolled
def _gradient(term: LocalTerm) -> Vector:
    """The derivatives by (ψ, Fn, Fp)."""
    return term[1] + term[2], term[1], term[2]
