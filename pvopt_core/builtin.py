"""The components that come with the core. They use the same hooks as any plugin's."""

from pvopt_core.hookspecs import Component, hookimpl

_ANALYSES = {
    "jv": ("The J-V curve under light.", "jv.curves:JV"),
    "dark-jv": ("The J-V curve in the dark.", "jv.curves:DarkJV"),
    "qe": ("External quantum efficiency.", "qe:QuantumEfficiency"),
    "profile": ("Bands, densities, field and rates against depth.", "profile:Profile"),
    "losses": ("Which layer or interface takes the current.", "losses:LossBreakdown"),
    "suns-voc": ("Voc against light intensity, and the ideality factor.", "suns_voc:SunsVoc"),
    "temperature-coefficients": (
        "The figures against temperature, their coefficients and the activation energy.",
        "temperature:TemperatureCoefficients",
    ),
}


@hookimpl
def pvopt_analyses() -> list[Component]:
    return [
        Component(name, summary, f"pvopt_core.study.analyses.{target}")
        for name, (summary, target) in _ANALYSES.items()
    ]
