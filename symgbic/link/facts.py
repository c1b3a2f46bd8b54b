"""What is known of a family before it meets any data."""

import ast
from collections.abc import Iterator

from symgbic.link.definitions import Definition
from symgbic.link.folding import IDENTITY, PRESENT, Facts, Named

#: A lean module has no use for these fields, and refuses the data that would need them.
_ONLY_IF_COMPLETE = ("saturated", "scaling", "shared")
#: A summary's field keeps its default unless the model has the field beside it.
_FOLLOWS = {
    ".origin": "shift", ".log_unit": "scaling", ".log_anchored": "saturated",
    ".categories": "categorical", ".unknowns": "shared",
}  # fmt: skip
#: Where y has no origin and no unit, these methods change nothing.
_MOVES = (".from_origin", ".theta_from_origin", ".theta_to_origin")
#: The engine makes copies of the model in which these are switched off.
_SWITCHED_OFF = ("categorical", "psi_is_y", "scaling")


def facts_of(wiring: Definition, engine: list[Definition], parts: dict[str, bool]) -> Facts:
    """The values of the engine's optional parts, and of an exponential family's `Model`."""
    calls = [node for node in ast.walk(wiring.node) if isinstance(node, ast.Call)]
    if ast.unparse(calls[0].func) != "Model":
        return parts | {"VECTOR": True}
    fields = dict(_defaults(engine)) | {str(x.arg): _value(x.value) for x in calls[0].keywords}
    plain = fields["k"] == fields["columns"] == 1 and fields["terms"] and not fields["cycle"]
    parts = parts | {"COMPLETE": parts["COMPLETE"] or not plain, "VECTOR": fields["k"] != 1}
    if not parts["COMPLETE"]:
        # There is then one `Model`, with no copies.
        named = (x for x in calls[0].keywords if isinstance(x.value, ast.Name))
        fields |= {str(x.arg): Named(ast.unparse(x.value)) for x in named}
        fields |= dict.fromkeys([*_ONLY_IF_COMPLETE, *["shift"] * (not parts["EXACT"])])
    absent: dict[str, object] = {key: None for key, field in _FOLLOWS.items() if not fields[field]}
    if not (fields["shift"] or fields["scaling"]):
        absent |= dict.fromkeys(_MOVES, IDENTITY)
    if not parts["COMPLETE"]:
        absent[".normalised"] = IDENTITY
    given = {x.arg for call in calls[1:] for x in call.keywords}
    absent |= {
        f"quantity.{name}": None for name in ("admits", "integer", "fixed") if name not in given
    }
    known = {name: x for name, x in fields.items() if not (x and name in _SWITCHED_OFF)}
    return parts | absent | {f"model.{name}": value for name, value in known.items()}


def _defaults(engine: list[Definition]) -> Iterator[tuple[str, object]]:
    for each in engine:
        if isinstance(each.node, ast.ClassDef) and each.node.name == "Model":
            for field in each.node.body:
                if isinstance(field, ast.AnnAssign) and field.value is not None:
                    yield ast.unparse(field.target), _value(field.value)


def _value(node: ast.expr) -> object:
    if isinstance(node, ast.Constant):
        return node.value
    return () if isinstance(node, ast.Tuple) and not node.elts else PRESENT
