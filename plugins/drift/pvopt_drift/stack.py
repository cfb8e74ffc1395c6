"""Describe a batch of designs to the kernel."""

from itertools import chain
from typing import Any

import numpy as np

import pvopt_core as pv
from pvopt_drift import layout, records
from pvopt_drift.conventions import Conventions
from pvopt_drift.memory import Given, Memory
from pvopt_drift.optics.beams import Optics, Rays, sunlight
from pvopt_drift.optics.generation import CM, generation_table
from pvopt_drift.records import Lanes, Many
from pvopt_drift.traps import bulk_traps, interface_traps

_GRADABLE = (
    *("band_gap", "electron_affinity", "permittivity", "cb_dos", "vb_dos", "electron_mobility"),
    *("hole_mobility", "electron_thermal_velocity", "hole_thermal_velocity", "donor_density"),
    *("acceptor_density", "radiative", "electron_auger", "hole_auger"),
)
_NOWHERE: Many[Any] = Many(0)


def incident_power(light: pv.Light, conventions: Conventions) -> Any:
    """What PCE refers to [mW/cm²]."""
    if conventions.cutoffs_reduce_power and light.generation is None and light.total_power is None:
        return light.suns * sunlight(light, conventions).power
    return pv.toolkit.lamp_power(light)


def layer_knots(layer: pv.Layer) -> list[float]:
    """The depths between which a layer is linear; one depth if it is uniform."""
    values = [getattr(layer, name) for name in _GRADABLE]
    values += [defect.density for defect in layer.defects]
    graded: list[Any] = [value for value in values if isinstance(value, pv.Frozen)]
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
        wavelengths: pv.Floats | None = None,
    ) -> None:
        self.device, self._conventions = device, conventions
        self.given = given = Given()
        self._kt = conventions.boltzmann * device.temperature
        self.conditions = self._describe_conditions()
        self._conditions = given.add(self.conditions)
        self._metals = given.add(chain(*map(_describe_metal, (device.front, device.back))))
        self.gaps: list[Any] = []
        """Each layer's least gap [eV]."""
        self.variations: list[Any] = []
        """How much each layer changes from edge to edge, in the mesh's units of weight."""
        self._layers: list[dict[str, Any]] = []
        edges = [self._add_layer(layer) for layer in device.layers]
        for index, interface in enumerate(device.interfaces.values()):
            traps = interface_traps(interface, edges[index][1], edges[index + 1][0])
            self._layers[index]["sheet_count"] = len(traps) // 2
            self._layers[index]["sheet_traps"] = given.add(chain(*traps))
        self._add_light(wavelengths)

    def _describe_conditions(self) -> records.Conditions:
        device, light = self.device, self.device.light
        lit = light.intensity > 0
        return records.Conditions(
            kt=self._kt,
            warmth=device.temperature / 300,
            charge=self._conventions.charge,
            series_resistance=device.series_resistance,
            shunt_conductance=0.0
            if device.shunt_resistance is None
            else 1 / device.shunt_resistance,
            suns=light.suns + (1 - lit),
            lit=1.0 * lit,
            incident_power=incident_power(light, self._conventions),
            internal_reflectance=light.internal_reflectance,
        )

    def _add_layer(self, layer: pv.Layer) -> tuple[pv.Bands, pv.Bands]:
        """Return the bands at its two edges."""
        given, knots, temperature = self.given, layer_knots(layer), self.device.temperature
        graded = len(knots) > 1
        depth = np.array(knots)[:, None] if graded else 0.0
        bands = pv.bands_at(layer, depth, temperature, self._kt)
        material = self._describe_material(layer, depth, bands)
        traps = bulk_traps(layer, depth, bands)
        if graded:
            variation = _variation(material, traps, self._kt, depth)
            materials = given.add_table(len(knots), material._replace(variation=variation))
            levels = given.add_table(len(knots), list(chain(*traps)))
            self.gaps.append(np.min(material.gap + 0 * depth, axis=0))
            self.variations.append(variation[-1])
            edges = [pv.bands_at(layer, edge, temperature, self._kt) for edge in (0.0, 1.0)]
        else:
            materials, levels = given.add(material), given.add(chain(*traps))
            self.gaps.append(material.gap)
            self.variations.append(0.0)
            edges = [bands, bands]
        self._layers.append(
            {
                "knots": len(knots),
                "depths": given.add(knots),
                "materials": materials,
                "trap_count": len(traps),
                "traps": levels,
                "charged": any(defect.kind != "neutral" for defect in layer.defects),
                "emits": layer.radiative is None,
                "sheet_count": 0,
                "sheet_traps": _NOWHERE,
            }
        )
        return edges[0], edges[1]

    def _describe_material(self, layer: pv.Layer, depth: Any, bands: pv.Bands) -> records.Material:
        def at(value: Any) -> Any:
            graded = isinstance(value, pv.Frozen)
            return pv.value_at(value, depth, layer.composition) if graded else value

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

    def _add_light(self, wavelengths: pv.Floats | None) -> None:
        optics, generation = Optics(self.device, self._conventions), self.device.light.generation
        solar = usable = monochromatic = None
        self._generation = 0, _NOWHERE, _NOWHERE
        if generation is None:
            solar = optics.solar()
            usable = optics.without_deep_absorption(solar)
        elif isinstance(generation, pv.ExponentialGeneration):
            solar = optics.exponential(generation.total, generation.alpha)
        else:
            positions, table = generation_table(generation)
            count, add = len(positions), self.given.add_table
            self._generation = count, add(count, [positions]), add(count, table)
        if wavelengths is not None:
            monochromatic = optics.monochromatic(wavelengths)
        beams = solar, usable, optics.thermal(), monochromatic
        self._beams = [self._add_beam(rays) for rays in beams]

    def _add_beam(self, rays: Rays | None) -> tuple[int, Many[Any], list[layout.Absorber]]:
        given = self.given
        if rays is None or not len(rays.flux):
            return 0, _NOWHERE, [layout.Absorber(1, _NOWHERE, _NOWHERE)] * len(self._layers)
        absorbers = []
        for depths, alphas in zip(rays.depths, rays.alphas, strict=True):
            table = alphas.reshape(-1, alphas.shape[-1])
            stored = given.add(depths.tolist()), given.add_table(len(table), [table])
            absorbers.append(layout.Absorber(len(depths), *stored))
        count = len(rays.flux)
        return (
            count,
            given.add_table(count, records.Ray(rays.flux, rays.far_reflectance)),
            absorbers,
        )

    def lay_out(
        self, memory: Memory, nodes: list[int], fineness: int, effort: Many[Any]
    ) -> Many[layout.Cell]:
        """Reserve the work space for a mesh with so many nodes in each layer.

        A mesh of greater `fineness` follows the solution, and looks closer at the layers' edges.
        """
        layers, total = [], 0
        for layer, count in zip(self._layers, nodes, strict=True):
            levels = layer["trap_count"] * (count if layer["knots"] > 1 else 1)
            layers.append(
                layout.Layer(
                    first=total,
                    last=total + count - 1,
                    levels=memory.reserve(records.Level, levels),
                    sheet_levels=memory.reserve(records.Level, 2 * layer["sheet_count"]),
                    **layer,
                )
            )
            total += count
        solar, usable, thermal, monochromatic = [
            memory.place([layout.Beam(count, rays, memory.place(absorbers))])
            for count, rays, absorbers in self._beams
        ]
        longest = max(*nodes, *(beam[0] for beam in self._beams))
        scratch = 3 * longest + 6 * max(layer.trap_count for layer in layers) + 32
        tabulated = any(layer.knots > 2 for layer in layers)
        cell = layout.Cell(
            self._conditions,
            effort,
            self._metals,
            len(layers),
            memory.place(layers),
            self.device.light.side == "back",
            any(layer.emits for layer in layers),
            solar,
            usable,
            thermal,
            monochromatic,
            *self._generation,
            mesh_passes=4 if tabulated else (fineness >= 2) + (fineness >= 8),
            crowding=max(fineness**2, fineness**6 // 64),
            node_count=total,
            nodes=memory.reserve(records.Node, total + 1),
            sites=memory.reserve(records.Site, total),
            factors=memory.reserve(records.Factors, total),
            contacts=memory.reserve(records.Contact, 2),
            point=memory.reserve(records.Point),
            status=memory.reserve(records.Status),
            survey=memory.reserve(records.Survey),
            saved_points=memory.reserve(records.Point, layout.SAVED_POINTS),
            saved_nodes=memory.reserve(records.Probe, layout.SAVED_POINTS * total),
            scratch=memory.reserve(Lanes, scratch),
        )
        return memory.place([cell])


def _describe_metal(contact: pv.Contact) -> records.Metal:
    return records.Metal(
        work_function=0.0 if contact.work_function is None else contact.work_function,
        counts_defects=float(contact.flat_band_counts_defects),
        # Where no carrier of a kind can leave at all, their number in the dark would be undecided.
        velocity_n=contact.electron_velocity + 1e-30,
        velocity_p=contact.hole_velocity + 1e-30,
    )


def _variation(material: records.Material, traps: list[records.Trap], kt: Any, depth: Any) -> Any:
    """The running total of changes through a layer, in e-folds of density or pairs of kT."""
    measures = [
        material.affinity / (4 * kt),
        material.gap / (4 * kt),
        np.arcsinh(material.doping / 1e14) / 2,
        np.log(material.mobility_n * material.mobility_p) / 4,
        np.log(1e12 + sum(trap.density for trap in traps)) / 2,
    ]
    steps: Any = sum(np.abs(np.diff(value + 0 * depth, axis=0)) for value in measures)
    return np.cumsum(np.concatenate([0 * steps[:1], steps]), axis=0)
