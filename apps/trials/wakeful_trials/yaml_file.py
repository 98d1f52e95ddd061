"""Reads a YAML file into a model, so that every error names its line."""

import difflib
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from wakeful.errors import InvalidError
from wakeful.text import first_line

MAX_BYTES = 1 << 20
MAX_VALUES = 200_000  # With every alias written out.
MAX_DEPTH = 30

# Where YAML wants a space, as text that was copied from a web page has it.
_ODD_SPACE = re.compile(rb"(?::|^ *-?)\xc2\xa0", re.MULTILINE)
_MERGE = "tag:yaml.org,2002:merge"
_NULL = "tag:yaml.org,2002:null"
_TYPED = ("tag:yaml.org,2002:int", "tag:yaml.org,2002:float", "tag:yaml.org,2002:bool")

M = TypeVar("M", bound=BaseModel)
Place = tuple[str | int, ...]


class Misplaced(ValueError):
    """For a validator to blame a value below the one that it was given."""

    def __init__(self, problem: str, *place: str | int) -> None:
        super().__init__(problem)
        self.place = place


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence to add to an error, if the word is close to one of them."""
    return "".join(f" Try {close}" for close in difflib.get_close_matches(word, list(choices), n=1))


def load(path: Path, model: type[M]) -> M:
    """Raises `InvalidError`. Validators find the file's path in their context."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InvalidError(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > MAX_BYTES:
        raise InvalidError(f"{path} is over the limit of 1 MiB.")
    try:
        reader = _Reader(data)
        return model.model_validate(reader.document(), context=path.resolve())
    except yaml.MarkedYAMLError as error:
        line, problem = _syntax_problem(error, data)
    except yaml.reader.ReaderError as error:
        line = data.count(b"\n", 0, error.position) + 1
        problem = "this is not plain text in UTF-8. Save it so"
    except ValidationError as error:
        line, problem = reader.explain(error.errors(), model)
    raise InvalidError(f"{path}, line {line}: {first_line(problem, 400).rstrip('.')}.")


class _Reader(yaml.SafeLoader):
    """Scalars stay text until a field gives them a type: `says: 1.10` and `no` mean just that.

    Below a key named `settings` no field does, so YAML's own rules apply there.
    """

    def __init__(self, data: bytes) -> None:
        self._in_plain_text = False
        super().__init__(data)
        self._lines: dict[Place, int] = {(): 1}
        self._depth = 0
        self._values = 0

    def document(self) -> Any:
        root = self.get_single_node()
        values = self._value(root, ()) if root else None
        if not isinstance(values, dict):
            raise ValidationError.from_exception_data("", [{"type": "dict_type", "input": values}])
        # Room for anchors, as in Compose and GitLab files.
        return {key: value for key, value in values.items() if not key.startswith(("x-", "."))}

    def scan_plain(self) -> Any:
        """PyYAML would end `[Is it done?]` at the question mark, which YAML 1.2 allows."""
        self._in_plain_text = True
        token = super().scan_plain()
        self._in_plain_text = False
        return token

    def peek(self, index: int = 0) -> Any:
        character = super().peek(index)
        return "x" if self._in_plain_text and character == "?" else character

    def compose_node(self, parent: Any, index: Any) -> yaml.Node:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise _fault(self, f"values are nested more than {MAX_DEPTH} deep")
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node

    def _value(self, node: yaml.Node, place: Place, depth: int = 0) -> Any:
        self._values += 1
        if self._values > MAX_VALUES or depth > MAX_DEPTH:
            raise _fault(node, f"aliases expand past {MAX_VALUES:,} values or {MAX_DEPTH} levels")
        self._lines.setdefault(place, node.start_mark.line + 1)
        if not node.tag.startswith("tag:yaml.org,2002:") or "python" in node.tag:
            raise _fault(node, f"the tag {node.tag} is not supported")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, place, depth + 1)
        if isinstance(node, yaml.SequenceNode):
            return [self._value(one, (*place, i), depth + 1) for i, one in enumerate(node.value)]
        if node.tag in _TYPED and "settings" in place:
            try:
                return self.construct_object(node)
            except (ValueError, LookupError):
                raise _fault(node, f"{node.value!r} does not fit its tag") from None
        return None if node.tag == _NULL else node.value

    def _mapping(self, node: yaml.MappingNode, place: Place, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merges: list[yaml.Node] = []
        for key, value in node.value:
            if key.tag == _MERGE:
                merges += value.value if isinstance(value, yaml.SequenceNode) else [value]
            elif not isinstance(key, yaml.ScalarNode):
                raise _fault(key, "a key should be plain text. Quote a value that starts with {")
            elif key.value in own:
                raise _fault(key, f"{key.value} is given twice")
            else:
                self._lines.setdefault((*place, key.value), key.start_mark.line + 1)
                own[key.value] = self._value(value, (*place, key.value), depth)
        for source in merges:
            if not isinstance(source, yaml.MappingNode):
                raise _fault(source, "<< merges only mappings")
            own = self._value(source, place, depth) | own
        return own

    def explain(self, errors: Sequence[ErrorDetails], model: type[BaseModel]) -> tuple[int, str]:
        # A misspelt key also leaves one missing, and the spelling is the cause.
        error = min(errors, key=lambda one: one["type"] != "extra_forbidden")
        place = (*error["loc"], *getattr(error.get("ctx", {}).get("error"), "place", ()))
        known = next(place[:n] for n in range(len(place), -1, -1) if place[:n] in self._lines)
        name = next((p for p in reversed(place) if isinstance(p, str) and p != "[key]"), "the file")
        match error["type"]:
            case "extra_forbidden":
                problem = (
                    f"{name} is not a key here.{suggestion(name, _keys_at(model, place[:-1]))}"
                )
            case "missing":
                problem = f"{name} is missing"
            case "model_type" | "dict_type":
                problem = f"{name} should hold `key: value` pairs"
            case _:
                problem = f"{name}: {error['msg'].removeprefix('Value error, ')}"
        return self._lines[known], problem.replace("Input should", "it should")


def _keys_at(model: type[BaseModel], place: Place) -> list[str]:
    schema = whole = model.model_json_schema()
    for part in place:
        items = schema.get("items") or schema.get("additionalProperties")
        schema = items or schema["properties"][part]
        schema = schema.get("anyOf", [schema])[0]  # The other is null.
        if "$ref" in schema:
            schema = whole["$defs"][schema["$ref"].rpartition("/")[2]]
    return list(schema["properties"])


def _fault(where: Any, problem: str) -> yaml.MarkedYAMLError:
    mark = where.start_mark if isinstance(where, yaml.Node) else where.get_mark()
    return yaml.MarkedYAMLError(problem=problem, problem_mark=mark)


def _syntax_problem(error: yaml.MarkedYAMLError, data: bytes) -> tuple[int, str]:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    problem = error.problem or ""
    if "'\\t'" in problem:
        return line, "YAML allows no tab here. Use spaces"
    found = _ODD_SPACE.search(data)
    if found and (odd_line := data.count(b"\n", 0, found.start()) + 1) <= line:
        return odd_line, "replace the no-break space with a plain one"
    if problem == "mapping values are not allowed here":
        return line, "a colon cannot stand here. Quote text that holds one, or mend the indent"
    if error.context_mark and error.context_mark.line + 1 != line:
        problem += f" ({error.context}, line {error.context_mark.line + 1})"
    return line, problem
