"""Reading the models of other tools. A tool is imported only when it has made the model."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import highspy
import numpy as np
from scipy import sparse

from ...base.arrays import Floats
from ...base.errors import GameError
from .stated import StatedModel, stated_model

_FILE_ROUNDING = 5e-12  # PuLP writes twelve digits
_IF_NONLINEAR = (
    "Solve a nonlinear model in your own function, and pass that to cgt.Game.from_function"
)


def read_model(model: object) -> StatedModel:
    """Read what a user's function returned. The caller adds the coalition to an error."""
    if isinstance(model, str | os.PathLike):
        return _read_file(Path(model))
    for cls in type(model).__mro__:
        if reader := _READERS.get((cls.__module__.partition(".")[0], cls.__name__)):
            return reader(model)
    raise GameError(
        f"it is of type {type(model).__name__}. Return a PuLP problem, a Pyomo, gurobipy or linopy "
        "model, a CVXPY problem, a highspy.Highs, or the path of an MPS or LP file. For a function "
        "that returns the worth itself, use cgt.Game.from_function"
    )


def _require_linear(other_parts: object) -> None:
    if other_parts:
        raise GameError(
            "it has more than linear rows, one linear objective, and continuous or integer "
            f"variables. {_IF_NONLINEAR}"
        )


def _require_objective(count: int) -> None:
    if not count:
        raise GameError("it has no objective")
    if count > 1:
        raise GameError(f"it has {count} active objectives: keep only the one that gives the worth")


def _require_no_sets(sets: object, advice: str = "") -> None:
    if sets:
        raise GameError(f"it has SOS constraints: state them with binary variables{advice}")


def _sides(senses: Any, sides: Any) -> tuple[Floats, Floats]:
    """Return the floors and limits of rows whose senses are ``<``, ``=`` or ``>``."""
    senses = np.asarray(senses, dtype=str)
    return np.where(senses == "<", -np.inf, sides), np.where(senses == ">", np.inf, sides)


def _read_pulp(problem: Any) -> StatedModel:
    from .pulp_builds import read_problem

    _require_objective(problem.objective is not None)
    _require_no_sets(
        problem.has_sos() if hasattr(problem, "has_sos") else problem.sos1 or problem.sos2
    )
    program, names = read_problem(problem, [])
    sign, shape = -problem.sense, (len(program.limits), len(names))
    return stated_model(
        names,
        kind="profit" if sign > 0 else "cost",
        costs=sign * program.profits,
        constant=sign * program.constant,
        matrix=sparse.coo_array((program.values, (program.rows, program.columns)), shape),
        sides=(program.floors, program.limits),
        bounds=(program.lower, program.upper),
        integer=program.integer,
        labels=[row.name for row in problem.constraints()],
    )


def _read_pyomo(model: Any) -> StatedModel:
    from pyomo.common.errors import InfeasibleConstraintException
    from pyomo.core import SOSConstraint
    from pyomo.gdp import Disjunction
    from pyomo.repn.plugins.standard_form import LinearStandardFormCompiler

    if not model.is_constructed():
        raise GameError("it is abstract: return model.create_instance(data)")
    active = partial(model.component_data_objects, active=True)
    _require_no_sets(list(active(SOSConstraint)), ', as Piecewise does with pw_repn="INC"')
    if list(active(Disjunction)):
        raise GameError(
            'it has disjunctions: first call TransformationFactory("gdp.bigm").apply_to(model)'
        )
    try:
        form = LinearStandardFormCompiler().write(model, set_sense=None)
    except InfeasibleConstraintException:  # a row such as 0 >= 5
        return _INFEASIBLE
    except ValueError as error:
        advice = "Give each Param a value, and first transform any Arc or LogicalConstraint"
        raise GameError(f"{error} {advice}. {_IF_NONLINEAR}") from error
    _require_objective(len(form.objectives))
    variables = form.columns
    _require_linear(not all(v.is_continuous() or v.is_integer() for v in variables))
    lower, upper = (
        np.array([v.bounds for v in variables], np.float64).reshape(-1, 2).T
    )  # None is NaN
    return stated_model(
        [v.name for v in variables],
        kind="cost" if form.objectives[0].is_minimizing() else "profit",
        costs=form.c.toarray(),
        constant=form.c_offset[0],
        matrix=form.A,
        sides=(-np.inf, form.rhs),
        bounds=(
            np.where(np.isnan(lower), -np.inf, lower),
            np.where(np.isnan(upper), np.inf, upper),
        ),
        integer=[v.is_integer() for v in variables],
        labels=[row.constraint for row in form.rows],
    )


def _read_gurobi(model: Any) -> StatedModel:
    model.update()
    variables, rows = model.getVars(), model.getConstrs()
    types = model.getAttr("VType", variables)
    others = "NumQNZs", "NumQConstrs", "NumGenConstrs", "NumPWLObjVars", "IsMultiObj"
    _require_objective(max(model.NumObj, 1))
    _require_no_sets(model.NumSOS)
    _require_linear(any(map(model.getAttr, others)) or set(types) - set("CBI"))
    lower, upper = (np.array(model.getAttr(side, variables)) for side in ("LB", "UB"))
    return stated_model(
        model.getAttr("VarName", variables),
        kind="cost" if model.ModelSense == 1 else "profit",
        costs=model.getAttr("Obj", variables),
        constant=model.ObjCon,
        matrix=model.getA() if rows else sparse.csr_array((0, len(variables))),
        sides=_sides(model.getAttr("Sense", rows), model.getAttr("RHS", rows)),
        bounds=_binary_bounds(lower, upper, [kind == "B" for kind in types]),
        integer=[kind != "C" for kind in types],
        labels=model.getAttr("ConstrName", rows),
    )


def _binary_bounds(lower: Any, upper: Any, binary: Any) -> tuple[Floats, Floats]:
    return (
        np.where(binary, np.maximum(lower, 0), lower),
        np.where(binary, np.minimum(upper, 1), upper),
    )


def _read_cvxpy(problem: Any) -> StatedModel:
    import cvxpy

    try:
        data, _, inverse = problem.get_problem_data(cvxpy.SCIPY)
    except (cvxpy.SolverError, cvxpy.DCPError) as error:
        raise GameError(f"CVXPY cannot state it as a linear program. {_IF_NONLINEAR}") from error
    names, canonical = [], data["param_prob"]
    for v in sorted(canonical.variables, key=lambda v: canonical.var_id_to_col[v.id]):
        name = "var" if v.name() == f"var{v.id}" else v.name()  # an id is never used twice
        places = product(*map(range, v.shape[::-1]))
        names += [_indexed(name, place[::-1]) for place in places]
    nothing, everyone = sparse.csr_array((0, len(names))), np.arange(len(names))
    equal, below = (nothing if data[key] is None else data[key] for key in "AG")
    sides = np.concatenate([[] if data[key] is None else data[key] for key in "bh"])
    lower, upper = data["lower_bounds"], data["upper_bounds"]
    binary = np.isin(everyone, data["bool_vars_idx"])
    sign = -1 if isinstance(problem.objective, cvxpy.Maximize) else 1  # the export minimises
    return stated_model(
        names,
        kind="cost" if sign > 0 else "profit",
        costs=sign * data["c"],
        constant=sign * float(inverse[-1]["offset"]),
        matrix=sparse.vstack([equal, below]),
        sides=_sides(["="] * equal.shape[0] + ["<"] * below.shape[0], sides),
        bounds=_binary_bounds(
            -np.inf if lower is None else lower, np.inf if upper is None else upper, binary
        ),
        integer=binary | np.isin(everyone, data["int_vars_idx"]),
    )


def _indexed(name: str, place: tuple[object, ...]) -> str:
    return f"{name}[{','.join(map(str, place))}]" if place else name


def _read_linopy(model: Any) -> StatedModel:
    _require_objective(model.objective.expression.size > 0)
    variables = model.variables
    _require_no_sets(len(variables.sos))
    _require_linear(
        not model.is_linear or len(variables.semi_continuous) + len(model.indicator_constraints)
    )
    names: dict[int, str] = {}
    for name, variable in variables.items():
        labels = variable.labels
        places = product(*(labels.get_index(dimension) for dimension in labels.dims))
        names.update(zip(labels.values.flat, (_indexed(name, at) for at in places), strict=True))
    form = model.matrices
    units = form.var_scaling  # the export is scaled as the user asked, for the solver
    return stated_model(
        [names[label] for label in form.vlabels],
        kind="cost" if model.objective.sense == "min" else "profit",
        costs=form.c * units / float(model.objective.scaling),
        constant=0.0,  # linopy refuses one
        matrix=sparse.csr_array((0, len(form.c))) if form.A is None else form.A.multiply(units),
        sides=_sides(form.sense, form.b),
        bounds=(form.lb / units, form.ub / units),
        integer=form.vtypes != "C",
    )


def _read_highs(highs: Any) -> StatedModel:
    model, types = highs.getLp(), highspy.HighsVarType
    kinds = model.integrality_ or [types.kContinuous] * model.num_col_
    _require_linear(highs.getHessianNumNz() or getattr(highs, "getNumLinearObjectives", int)())
    _require_linear(set(kinds) - {types.kContinuous, types.kInteger})
    given = model.a_matrix_
    layout = (
        sparse.csc_array if given.format_ == highspy.MatrixFormat.kColwise else sparse.csr_array
    )
    return stated_model(
        model.col_names_ or [f"x[{j}]" for j in range(model.num_col_)],
        kind="cost" if model.sense_ == highspy.ObjSense.kMinimize else "profit",
        costs=model.col_cost_,
        constant=model.offset_,
        matrix=layout((given.value_, given.index_, given.start_), (model.num_row_, model.num_col_)),
        sides=(model.row_lower_, model.row_upper_),
        bounds=(model.col_lower_, model.col_upper_),
        integer=[kind == types.kInteger for kind in kinds],
        labels=model.row_names_,
    )


def _read_file(path: Path) -> StatedModel:
    if path.suffix.lower() not in (".mps", ".lp") or not path.is_file():
        raise GameError(f"{str(path)!r} is not a file whose name ends in .mps or .lp")
    highs = highspy.Highs()
    options = {"output_flag": False, "small_matrix_value": 1e-12, "large_matrix_value": np.inf}
    for name, value in options.items():
        highs.setOptionValue(name, value)
    if highs.readModel(str(path)) == highspy.HighsStatus.kError or not highs.getNumCol():
        raise GameError(f"HiGHS finds no linear model in {str(path)!r}. {_IF_NONLINEAR}")
    model = replace(_read_highs(highs), rounding=_FILE_ROUNDING)
    if path.suffix.lower() == ".lp":
        return model
    # An MPS file need not state its sense. PuLP's comment settles it only for a minimum: under the
    # same comment, PuLP 3 writes a profit as it is, and PuLP 4 turns its sign.
    head = path.read_bytes().upper().partition(b"\nCOLUMNS")[0]
    return model if b"OBJSENSE" in head or b"*SENSE:MIN" in head else replace(model, kind=None)


_INFEASIBLE = StatedModel(
    sparse.csr_array([[0.0], [1.0]]), [], np.zeros(0, dtype=np.bool_), None, np.full(2, None)
)
_READERS: dict[tuple[str, str], Callable[[Any], StatedModel]] = {
    ("pulp", "LpProblem"): _read_pulp,
    ("pyomo", "BlockData"): _read_pyomo,
    ("gurobipy", "Model"): _read_gurobi,
    ("cvxpy", "Problem"): _read_cvxpy,
    ("linopy", "Model"): _read_linopy,
    ("highspy", "_Highs"): _read_highs,
}
