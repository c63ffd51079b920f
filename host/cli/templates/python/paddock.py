"""Turns typed functions into Paddock tools."""

import inspect
import json
import sys
import traceback
from collections.abc import Callable
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypedDict, Union, get_args, get_origin

from componentize_py_types import Err
from wit_world.exports import tools as wit

_SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean"}
_tools: list[wit.Tool] = []
_functions: dict[str, Callable[..., object]] = {}


class Wants(TypedDict, total=False):
    """Access that the plugin needs. It is shown to the operator and grants nothing."""

    read: list[str]
    write: list[str]
    http: list[str]
    secret: list[str]
    env: list[str]
    state: bool


def tool[F: Callable[..., object]](*, read_only: bool = False) -> Callable[[F], F]:
    """Offers a function as a tool. A parameter with a default may be left out.

    A returned string reaches the model as it is, and any other value as JSON. An
    exception fails the call, and the model reads its message.
    """

    def register(function: F) -> F:
        parameters = inspect.signature(function, eval_str=True).parameters.values()
        schema = {
            "type": "object",
            "properties": {p.name: _schema(p.annotation) for p in parameters},
            "required": [p.name for p in parameters if p.default is p.empty],
            "additionalProperties": False,
        }
        name, description = function.__name__, inspect.getdoc(function) or ""
        _tools.append(wit.Tool(name, description, json.dumps(schema), read_only))
        _functions[name] = function
        return function

    return register


def plugin(*, version: str, description: str, wants: Wants | None = None) -> type:
    """Makes the class that the component exports. Assign it to `Tools`."""
    wants = wants or {}
    wanted = [
        *map(wit.Want_Read, wants.get("read", [])),
        *map(wit.Want_Write, wants.get("write", [])),
        *map(wit.Want_Http, wants.get("http", [])),
        *map(wit.Want_Secret, wants.get("secret", [])),
        *map(wit.Want_Env, wants.get("env", [])),
        *([wit.Want_State()] if wants.get("state") else []),
    ]

    class Tools:
        def describe(self) -> wit.Manifest:
            return wit.Manifest(version, description, _tools, wanted)

        def call(self, name: str, arguments: str) -> str:
            try:
                result = _functions[name](**json.loads(arguments))
                if isinstance(result, str):
                    return result
                return json.dumps(result, ensure_ascii=False)
            except Exception as error:
                # `print_exc` would try to read the sources, and be refused.
                for frame, line in traceback.walk_tb(error.__traceback__):
                    print(f"at {frame.f_code.co_filename}:{line}", file=sys.stderr)
                raise Err(f"{type(error).__name__}: {error}") from error

    return Tools


def _schema(hint: Any) -> dict[str, object]:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return _schema(arguments[0]) | {"description": str(arguments[1])}
    if origin is Literal:
        return _schema(type(arguments[0])) | {"enum": arguments}
    if origin in (Union, UnionType):
        return {"anyOf": [_schema(choice) for choice in arguments]}
    if origin is list:
        return {"type": "array", "items": _schema(arguments[0])}
    if origin is dict:
        return {"type": "object", "additionalProperties": _schema(arguments[1])}
    if hint is NoneType:
        return {"type": "null"}
    if hint in _SCALARS:
        return {"type": _SCALARS[hint]}
    raise TypeError(
        f"a tool cannot take {hint}; annotate each parameter with str, int, float, "
        "bool, Literal[...], list[...], dict[str, ...] or a union of them"
    )
