"""Describe a batch of designs to the kernel."""

from itertools import chain
from operator import attrgetter
from typing import Any

import numpy as np

import pvopt_core as pv
from pvopt_drift import layout, records
from pvopt_drift.compiler.language import Lanes
from pvopt_drift.compiler.memory import Memory
from pvopt_drift.conventions import Conventions
from pvopt_drift.optics.beams import sunlight
from pvopt_drift.optics.generation import CM, given_generation
from pvopt_drift.optics.model import Optics
from pvopt_drift.traps import bulk_traps, interface_traps

_gradable_values = attrgetter(
    *("band_gap", "electron_affinity", "permittivity", "cb_dos", "vb_dos", "electron_mobility"),
    *("hole_mobility", "electron_thermal_velocity", "hole_thermal_velocity", "donor_density"),
    *("acceptor_density", "radiative", "electron_auger", "hole_auger"),
)
_UNIFORM_TYPES = float, int, np.ndarray, np.number, type(None)


def incident_power(light: pv.Light, conventions: Conventions) -> Any:
    """What PCE refers to [mW/cm²]."""
    if conventions.cutoffs_reduce_power and light.generation is None and light.total_power is None:
        return light.suns * sunlight(light, conventions).power
    return pv.toolkit.lamp_power(light)


def layer_knots(layer: pv.Layer) -> list[float]:
    """The depths between which a layer is linear; one depth if it is uniform."""
    values = *_gradable_values(layer), *(defect.density for defect in layer.defects)
    graded: list[Any] = [value for value in values if not isinstance(value, _UNIFORM_TYPES)]
    if not graded:
        return [0.0]
    if any(isinstance(value, pv.Mix) for value in graded):
        graded.append(layer.composition)
    if not any(isinstance(value, pv.Ramp | pv.DepthTable) for value in graded):
        return [0.0]
    knots = pv.knots(*graded)
    if any(defect.reference == "above_ei" for defect in layer.defects):  # Ei is not quite linear
        return sorted({*knots, *np.linspace(0, 1, 17).tolist()})
    return knots


class Stack:
    """The numbers of a device whose varied fields are columns, ready for any mesh.

    With `wavelengths` [nm], the monochromator is set.
    """

    def __init__(
        self,
        device: pv.Device,
        conventions: Conventions,
        optics: type[Optics],
        wavelengths: pv.Floats | None = None,
    ) -> None:
        self.device, self._conventions = device, conventions
        self.memory = memory = Memory()
        self._kt = conventions.boltzmann * device.temperature
        self.conditions = self._describe_conditions()
        self._conditions = memory.add(self.conditions)
        self._metals = memory.add(chain(*map(_describe_metal, (device.front, device.back))))
        self.gaps: list[Any] = []
        """Each layer's least gap [eV]."""
        self.variations: list[Any] = []
        """How much each layer changes from edge to edge, in the mesh's units of weight."""
        self._layers: list[dict[str, Any]] = []
        edges = [self._add_layer(layer) for layer in device.layers]
        for index, interface in enumerate(device.interfaces.values()):
            traps = interface_traps(interface, edges[index][1], edges[index + 1][0])
            self._layers[index]["interface_trap_count"] = len(traps) // 2
            self._layers[index]["interface_traps"] = memory.add(chain(*traps))
        self._beams = self._describe_light(optics(device, conventions, memory), wavelengths)

    def _describe_conditions(self) -> records.Conditions:
        device, light = self.device, self.device.light
        lit = light.intensity > 0
        return records.Conditions(
            kt=self._kt,
            relative_temperature=device.temperature / 300,
            charge=self._conventions.charge,
            series_resistance=device.series_resistance,
            shunt_conductance=0.0
            if device.shunt_resistance is None
            else 1 / device.shunt_resistance,
            suns=light.suns + (1 - lit),
            lit=1.0 * lit,
            incident_power=incident_power(light, self._conventions),
        )

    def _add_layer(self, layer: pv.Layer) -> tuple[pv.Bands, pv.Bands]:
        """Return the bands at its two edges."""
        memory, knots, temperature = self.memory, layer_knots(layer), self.device.temperature
        graded = len(knots) > 1
        depth = np.array(knots)[:, None] if graded else 0.0
        bands = pv.bands_at(layer, depth, temperature, self._kt)
        material = self._describe_material(layer, depth, bands)
        traps = bulk_traps(layer, depth, bands)
        if graded:
            variation = _variation(material, traps, self._kt, depth)
            materials = memory.add_table(len(knots), material._replace(variation=variation))
            levels = memory.add_table(len(knots), list(chain(*traps)))
            self.gaps.append(np.min(material.gap + 0 * depth, axis=0))
            self.variations.append(variation[-1])
            edges = [pv.bands_at(layer, edge, temperature, self._kt) for edge in (0.0, 1.0)]
        else:
            materials, levels = memory.add(material), memory.add(chain(*traps))
            self.gaps.append(material.gap)
            self.variations.append(0.0)
            edges = [bands, bands]
        self._layers.append(
            {
                "knots": len(knots),
                "depths": memory.add(knots) if graded else layout.NOWHERE,
                "materials": materials,
                "trap_count": len(traps),
                "traps": levels,
                "charged": any(defect.kind != "neutral" for defect in layer.defects),
                "needs_radiative": layer.radiative is None,
                "interface_trap_count": 0,
                "interface_traps": layout.NOWHERE,
            }
        )
        return edges[0], edges[1]

    def _describe_material(self, layer: pv.Layer, depth: Any, bands: pv.Bands) -> records.Material:
        def at(value: Any) -> Any:
            uniform = isinstance(value, _UNIFORM_TYPES)
            return value if uniform else pv.value_at(value, depth, layer.composition)

        exponent = layer.mobility_exponent
        return records.Material(
            thickness=layer.thickness * CM,
            gap=bands.ec - bands.ev,
            affinity=-bands.ec,
            permittivity=at(layer.permittivity),
            cb_dos=at(layer.cb_dos),
            vb_dos=at(layer.vb_dos),
            mobility_n=at(layer.electron_mobility),
            mobility_p=at(layer.hole_mobility),
            mobility_exponent=self._conventions.mobility_exponent if exponent is None else exponent,
            velocity_n=at(layer.electron_thermal_velocity),
            velocity_p=at(layer.hole_thermal_velocity),
            doping=at(layer.donor_density) - at(layer.acceptor_density),
            radiative=0.0 if layer.radiative is None else at(layer.radiative),
            auger_n=at(layer.electron_auger),
            auger_p=at(layer.hole_auger),
            variation=0.0,
        )

    def _describe_light(self, optics: Optics, wavelengths: pv.Floats | None) -> list[Any]:
        """Place the four beams of a `layout.Cell`."""
        if self.device.light.generation is None:
            solar, usable = optics.sunlight()
        else:
            solar, usable = given_generation(self.device, self.memory), None
        probe = None if wavelengths is None else optics.monochromatic(wavelengths)
        beams = solar, usable, optics.thermal(), probe
        return [self.memory.place([beam or layout.NO_BEAM]) for beam in beams]

    def lay_out(self, memory: Memory, nodes: list[int], fineness: int, settings: Any) -> Any:
        """Place a `layout.Cell` for a mesh with so many nodes in each layer.

        `memory` is a copy of the stack's own. A mesh of greater `fineness` follows the solution,
        and is denser at the layers' edges.
        """
        layers, total = [], 0
        for layer, count in zip(self._layers, nodes, strict=True):
            levels = layer["trap_count"] * (count if layer["knots"] > 1 else 1)
            interface_levels = 2 * layer["interface_trap_count"]
            layers.append(
                layout.Layer(
                    first=total,
                    last=total + count - 1,
                    levels=memory.reserve(records.Level, levels),
                    interface_levels=memory.reserve(records.Level, interface_levels),
                    **layer,
                )
            )
            total += count
        solar, usable, thermal, probe = self._beams
        scratch = layout.Scratch(
            material=memory.reserve(records.Material),
            traps=memory.reserve(records.Trap, max(layer.trap_count for layer in layers)),
            mesh_weights=memory.reserve(Lanes, max(nodes)),
            old_mesh=memory.reserve(records.MeshNode, max(nodes)),
            new_node=memory.reserve(records.MeshNode),
        )
        tabulated, slots = any(layer.knots > 2 for layer in layers), len(records.Goal)
        cell = layout.Cell(
            conditions=self._conditions,
            settings=settings,
            metals=self._metals,
            layer_count=len(layers),
            layers=memory.place(layers),
            needs_radiative=any(layer.needs_radiative for layer in layers),
            sunlight=solar,
            usable_sunlight=usable,
            thermal=thermal,
            monochromator=probe,
            mesh_passes=4 if tabulated else (fineness >= 2) + (fineness >= 8),
            edge_refinement=max(fineness**2, fineness**6 // 64),
            node_count=total,
            nodes=memory.reserve(records.Node, total),
            details=memory.reserve(records.NodeDetails, total),
            solution=memory.reserve(records.NodeSolution, total),
            factors=memory.reserve(records.Factors, total),
            poisson_factors=memory.reserve(records.PoissonFactors, total),
            adjoint_factors=memory.reserve(records.AdjointFactors, total),
            adjoints=memory.reserve(records.Adjoint, layout.CURVE_GOALS * (total + 1)),
            contacts=memory.reserve(records.Contact, 2),
            point=memory.reserve(records.OperatingPoint),
            status=memory.reserve(records.Status),
            power_scan=memory.reserve(records.PowerScan),
            saved_points=memory.reserve(records.OperatingPoint, slots),
            saved_solutions=memory.reserve(records.NodeSolution, slots * total),
            scratch=memory.place([scratch]),
        )
        return memory.place([cell])


def _describe_metal(contact: pv.Contact) -> records.Metal:
    return records.Metal(
        work_function=0.0 if contact.work_function is None else contact.work_function,
        counts_defects=float(contact.flat_band_counts_defects),
        # Where no carrier of a kind can leave at all, their number in the dark would be undefined.
        velocity_n=contact.electron_velocity + 1e-30,
        velocity_p=contact.hole_velocity + 1e-30,
    )


def _variation(material: records.Material, traps: list[records.Trap], kt: Any, depth: Any) -> Any:
    """The running total of changes through a layer, in ln(density) and in energy / kT."""
    measures = [
        material.affinity / (4 * kt),
        material.gap / (4 * kt),
        np.arcsinh(material.doping / 1e14) / 2,
        np.log(material.mobility_n * material.mobility_p) / 4,
        np.log(1e12 + sum(trap.density for trap in traps)) / 2,
    ]
    steps: Any = sum(np.abs(np.diff(value + 0 * depth, axis=0)) for value in measures)
    return np.cumsum(np.concatenate([0 * steps[:1], steps]), axis=0)
