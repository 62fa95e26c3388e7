"""What a modeller would fit with, for benchmarks/fitting.py.

`levels` is by experiment, time after the start and seen molecule. `sensitivities` gives those, and
their derivatives in the logarithms of the constants.
"""

import functools
import hashlib
import tempfile
from pathlib import Path

import antimony
import libsbml
import numpy as np
import roadrunner

TOLERANCE = 1e-3  # `fit`'s own for these data. With finite differences, fits stall above 1e-6.


def sbml_of(model):
    antimony.clearPreviousLoads()
    assert antimony.loadAntimonyString(model.text) >= 0, antimony.getLastError()
    return antimony.getSBMLString(antimony.getMainModuleName())


def split(model, values, starts):
    """The constants, and each experiment's start with the posited molecules last."""
    count = len(values) - len(model.posited)
    return values[:count], np.hstack([starts, np.tile(values[count:], (len(starts), 1))])


class RoadRunner:
    """CVODE on a model that LLVM has compiled. SciPy takes finite differences."""

    def __init__(self, model, tolerance=1e-6):
        roadrunner.Config.setValue(roadrunner.Config.LOADSBMLOPTIONS_RECOMPILE, True)
        self._model, self._runner = model, roadrunner.RoadRunner(sbml_of(model))
        runner, integrator = self._runner, self._runner.integrator
        integrator.relative_tolerance = tolerance
        integrator.absolute_tolerance = tolerance / 100
        runner.timeCourseSelections = list(model.rest)
        species, names = runner.model.getFloatingSpeciesIds(), runner.model.getGlobalParameterIds()
        self._species = np.int32([species.index(name) for name in (*model.rest, *model.posited)])
        self._constants = np.int32([names.index(name) for name in model.true if name in names])

    def levels(self, values, starts):
        runner, times, courses = self._runner, self._model.times, []
        constants, starts = split(self._model, values, starts)
        runner.model.setGlobalParameterValues(self._constants, constants)
        for start in starts:
            runner.model.setFloatingSpeciesAmounts(self._species, start)
            courses.append(np.array(runner.simulate(0, times[-1], len(times)))[1:])
        return np.array(courses)


class Amici:
    """CVODES with forward sensitivities, on generated C++, which is kept for the next run."""

    def __init__(self, model, tolerance=TOLERANCE):
        import amici
        from amici.importers.sbml import SbmlImporter
        from amici.sim import sundials

        name = "model_" + hashlib.sha256(model.text.encode()).hexdigest()[:12]
        folder, molecules = Path(tempfile.gettempdir(), name), [*model.rest, *model.posited]
        if not any(folder.glob(f"{name}/*.so")):
            document = libsbml.readSBMLFromString(sbml_of(model))
            for molecule in molecules:
                start = document.model.createParameter()
                start.setId(f"{molecule}_start")
                start.setValue(1.0)
                start.setConstant(True)
                rule = document.model.createInitialAssignment()
                rule.setSymbol(molecule)
                rule.setMath(libsbml.parseL3Formula(start.getId()))
            importer = SbmlImporter(libsbml.writeSBMLToString(document), from_file=False)
            importer.sbml2amici(
                name,
                folder,
                observation_model=[],
                compute_conservation_laws=False,
                assume_pow_positivity=True,
            )
        self._model, self._sundials = model, sundials
        self._compiled = compiled = amici.import_model_module(name, folder).get_model()
        names = compiled.get_free_parameter_ids()
        self._starts = [names.index(f"{molecule}_start") for molecule in molecules]
        self._constants = [names.index(name) for name in model.true if name in names]
        self._seen = [compiled.get_state_ids().index(name) for name in model.rest]
        compiled.set_parameter_list([*self._constants, *self._starts[len(model.rest) :]])
        compiled.set_parameter_scale(sundials.ParameterScaling.ln)
        compiled.set_timepoints(model.times[1:])
        self._solver = solver = compiled.create_solver()
        solver.set_relative_tolerance(tolerance)
        solver.set_absolute_tolerance(tolerance / 100)
        # Sensitivities are of order one, and need only point the way.
        solver.set_absolute_tolerance_fsa(10 * tolerance)
        solver.set_sensitivity_method(sundials.SensitivityMethod.forward)

    def levels(self, values, starts):
        runs = self._run(values, starts, self._sundials.SensitivityOrder.none)
        return np.array([run.x for run in runs])[..., self._seen]

    def sensitivities(self, values, starts):
        runs = self._run(values, starts, self._sundials.SensitivityOrder.first)
        levels = np.array([run.x for run in runs])[..., self._seen]
        return levels, np.array([run.sx for run in runs])[..., self._seen].swapaxes(2, 3)

    def _run(self, values, starts, order):
        self._solver.set_sensitivity_order(order)
        parameters, runs = np.zeros(len(self._compiled.get_free_parameter_ids())), []
        parameters[self._constants], starts = split(self._model, values, starts)
        for start in starts:
            parameters[self._starts] = start
            self._compiled.set_free_parameters(np.log(np.maximum(parameters, 1e-300)))
            runs.append(self._sundials.run_simulation(self._compiled, self._solver))
        return runs


class Diffrax:
    """One XLA program for all experiments, in double precision, differentiated in forward mode."""

    def __init__(self, model, method="Tsit5", tolerance=TOLERANCE):
        import diffrax
        import jax
        import jax.numpy as jnp

        jax.config.update("jax_enable_x64", True)
        document = libsbml.readSBMLFromString(sbml_of(model))
        molecules = [*model.rest, *model.posited]
        reactions = document.model.getListOfReactions()
        laws = [libsbml.formulaToL3String(each.getKineticLaw().getMath()) for each in reactions]
        stoichiometry = np.zeros((len(molecules), len(laws)))
        for column, each in enumerate(reactions):
            for sign, side in ((-1, each.getListOfReactants()), (1, each.getListOfProducts())):
                for part in side:
                    row = molecules.index(part.getSpecies())
                    stoichiometry[row, column] += sign * part.getStoichiometry()
        known = {
            "exp": jnp.exp,
            "ln": jnp.log,
            "sqrt": jnp.sqrt,
            "min": jnp.minimum,
            "max": jnp.maximum,
        }
        known |= {each.getId(): 1.0 for each in document.model.getListOfCompartments()}

        def slopes(_, levels, values):
            names = known | dict(zip(model.true, values, strict=True))
            names |= dict(zip(molecules, jnp.maximum(levels, 1e-30), strict=True))
            return stoichiometry @ jnp.stack([eval(law.replace("^", "**"), names) for law in laws])

        def course(logs, start):
            values = jnp.exp(logs)
            return diffrax.diffeqsolve(
                diffrax.ODETerm(slopes),
                getattr(diffrax, method)(),
                *(0.0, model.times[-1], None),
                jnp.append(start, values[len(values) - len(model.posited) :]),
                values,
                saveat=diffrax.SaveAt(ts=model.times[1:]),
                stepsize_controller=diffrax.PIDController(tolerance, tolerance / 100),
                adjoint=diffrax.ForwardMode(),
                max_steps=20_000,
                throw=False,
            ).ys[:, : len(model.rest)]

        courses = jax.vmap(course, (None, 0))
        self._levels = jax.jit(courses)
        self._both = jax.jit(jax.jacfwd(lambda *both: (courses(*both),) * 2, has_aux=True))

    def levels(self, values, starts):
        return np.asarray(self._levels(np.log(values), starts))

    def sensitivities(self, values, starts):
        return tuple(map(np.asarray, self._both(np.log(values), starts)[::-1]))


PEERS = {
    "libRoadRunner": RoadRunner,
    "AMICI": Amici,
    "Diffrax": Diffrax,
    "Diffrax/Kvaerno5": functools.partial(Diffrax, method="Kvaerno5"),
}
