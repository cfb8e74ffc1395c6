"""Transport, recombination and charge at an interface, which has a node on each side.

The potential is the same on both sides. So terms depend on that of the front node alone.
"""

from pvopt_drift.compiler.language import ZERO, Lanes, Pointer, formula, lanes, unrolled
from pvopt_drift.kernel.blocks import add, dense, diagonal, outer, scaled, subtract, zeros_like
from pvopt_drift.kernel.functions import exp, net_rate
from pvopt_drift.kernel.transport import LARGE_CAPACITANCE, densities
from pvopt_drift.layout import Layer
from pvopt_drift.records import EdgeTerm, Node, Vector

Band = tuple[Lanes, Lanes, Lanes]
"""The rates at which a band fills an empty trap and empties a full one, and its Fermi level."""


@formula
def thermionic_emission(node: Pointer[Node], front: Vector, back: Vector) -> EdgeTerm:
    """The flux over the higher band edge Ec: v Nc [exp(Fn_front − Ec) − exp(Fn_back − Ec)]."""
    psi, capacitance = front[0], lanes(LARGE_CAPACITANCE)
    log_n, log_p = node.transfer_n + psi, node.transfer_p - psi
    forward_n, backward_n = exp(log_n + front[1]), exp(log_n + back[1])
    forward_p, backward_p = exp(log_p - front[2]), exp(log_p - back[2])
    electrons = net_rate(forward_n, backward_n, back[1] - front[1])
    holes = net_rate(forward_p, backward_p, front[2] - back[2])
    by_front = (capacitance, ZERO, ZERO), (electrons, forward_n, ZERO), (holes, ZERO, forward_p)
    by_back = diagonal((-capacitance, -backward_n, -backward_p))
    return (capacitance * (psi - back[0]), electrons, -holes), by_front, by_back


@formula
def interface_terms(
    layer: Pointer[Layer], node: Pointer[Node], front: Vector, back: Vector
) -> tuple[EdgeTerm, EdgeTerm, EdgeTerm]:
    """The flux through the interface behind `node`, and the sinks on its front and back sides."""
    flux = dense(thermionic_emission(node, front, back))
    no_sink = dense(zeros_like(flux))
    terms = flux, no_sink, no_sink
    (n1, p1), (n2, p2) = densities(node, front), densities(node[1], back)
    for k in range(layer.interface_trap_count):
        one, two = layer.interface_levels[2 * k], layer.interface_levels[2 * k + 1]
        cb1 = one.capture_n * n1, one.emission_n, front[1]
        vb1 = one.emission_p, one.capture_p * p1, front[2]
        cb2 = two.capture_n * n2, two.emission_n, back[1]
        vb2 = two.emission_p, two.capture_p * p2, back[2]
        terms = add(terms, _trap_terms(cb1, vb1, cb2, vb2, one.density, one.donor, one.acceptor))
    return terms


@unrolled
def _trap_terms(
    cb1: Band, vb1: Band, cb2: Band, vb2: Band, density: Lanes, donor: Lanes, acceptor: Lanes
) -> tuple[EdgeTerm, ...]:
    """`interface_terms` for one level, which exchanges electrons with both bands on both sides.

    Side 1 is the front. The exchange is written for each pair of bands, so that a band with few
    carriers is not lost in the rounding of a band with many.
    Pauwels and Vanhoutte, J. Phys. D 11, 649 (1978).
    """
    filling, emptying, _ = add(add(cb1, vb1), add(cb2, vb2))
    inverse_total_rate = 1.0 / (filling + emptying)
    scale = density * inverse_total_rate

    def exchange(source: Band, target: Band) -> tuple[Lanes, Lanes, Lanes]:
        """Electrons that pass from one band to another: net, forward and backward."""
        forward, backward = scale * source[0] * target[1], scale * source[1] * target[0]
        return net_rate(forward, backward, target[2] - source[2]), forward, backward

    # Each term is a fraction over the total rate. These derivatives are of the numerators.
    zeros = ZERO, ZERO, ZERO
    cc, cc_forward, cc_backward = exchange(cb1, cb2)
    vv, vv_forward, vv_backward = exchange(vb1, vb2)
    flux = (
        (ZERO, cc, vv),
        (zeros, (cc, cc_forward, ZERO), (-vv, ZERO, vv_backward)),
        diagonal((ZERO, -cc_backward, -vv_forward)),
    )
    # r12 is recombination of an electron from side 1 with a hole from side 2; f12 its forward part.
    (r11, f11, _), (r12, f12, _) = exchange(cb1, vb1), exchange(cb1, vb2)
    (r21, f21, _), (r22, f22, _) = exchange(cb2, vb1), exchange(cb2, vb2)
    acceptors, donors = scale * acceptor, scale * donor
    by_fn1, by_fp1 = acceptors * cb1[0], donors * vb1[1]
    by_fn2, by_fp2 = acceptors * cb2[0], donors * vb2[1]
    front_sink = (
        (acceptors * filling - donors * emptying, r11 + r12, -r11 - r21),
        (
            (by_fn1 + by_fp1 + by_fn2 + by_fp2, by_fn1, by_fp1),
            (ZERO, f11 + f12, -f11),
            (ZERO, -f11, f11 + f21),
        ),
        ((ZERO, by_fn2, by_fp2), (ZERO, ZERO, -f12), (ZERO, -f21, ZERO)),
    )
    back_sink = (
        (ZERO, r21 + r22, -r12 - r22),
        (zeros, (ZERO, ZERO, -f21), (ZERO, -f12, ZERO)),
        (zeros, (ZERO, f21 + f22, -f22), (ZERO, -f22, f12 + f22)),
    )
    # The quotient rule adds the derivatives of ln(total rate).
    rate_by_front = cb1[0] + cb2[0] - vb1[1] - vb2[1], cb1[0], -vb1[1]
    log_by_front = scaled(rate_by_front, inverse_total_rate)
    log_by_back = scaled((ZERO, cb2[0], -vb2[1]), inverse_total_rate)
    return tuple(
        (
            value,
            subtract(by_front, outer(value, log_by_front)),
            subtract(by_back, outer(value, log_by_back)),
        )
        for value, by_front, by_back in (flux, front_sink, back_sink)
    )
