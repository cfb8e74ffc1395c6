"""The hooks of the classic plugin."""

import pvopt_core as pv

_OPTIMIZERS = {
    "auto": ("Local searches, then a global one. The default.", "auto:Auto"),
    "nm": ("Nelder-Mead simplex (SciPy).", "from_scipy:NelderMead"),
    "sa": ("Simulated annealing.", "walks:Annealing"),
    "ga": ("Genetic algorithm.", "populations:Genetic"),
    "pso": ("Particle swarm.", "populations:ParticleSwarm"),
    "de": ("Differential evolution (SciPy).", "from_scipy:DifferentialEvolution"),
    "gwo": ("Grey wolf optimiser.", "populations:GreyWolf"),
    "random": ("Uniform random search, as a baseline.", "walks:RandomSearch"),
}


@pv.hookimpl
def pvopt_optimizers() -> list[pv.Component]:
    return [
        pv.Component(name, summary, f"pvopt_classic.{target}", default=name == "auto")
        for name, (summary, target) in _OPTIMIZERS.items()
    ]
