"""The operations that free_service.py declares, and whether arguments fit them."""

import re
from collections.abc import Iterator
from typing import Any

from framing import Json

TYPES: dict[str, tuple[type, ...]] = {
    "object": (dict,),
    "array": (list,),
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "null": (type(None),),
}
FORMATS = {
    "email": r"[^@\s]+@[^@\s]+",
    "uri": r"[A-Za-z][A-Za-z0-9+.-]*:\S+",
    "uuid": r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}",
    "date-time": r"(?i)\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)",
}


def string(role: str | None = None, **keywords: object) -> Json:
    return {"type": "string", **({"x-tenter": role} if role else {}), **keywords}


def closed(optional: Json | None = None, /, **required: Json) -> Json:
    return extensible(optional, **required) | {"additionalProperties": False}


def extensible(optional: Json | None = None, /, **required: Json) -> Json:
    return {"type": "object", "properties": required | (optional or {}), "required": [*required]}


def operation(name: str, args: Json, *, reads: bool = False, **yields: str) -> Json:
    declared = {"name": name, "reads": reads, "args": args, "ignore": ["$.revision"]}
    return declared | ({"yields": yields} if yields else {})


def operations(id_type: str) -> list[Json]:
    note = {"type": id_type, "x-tenter": "ref:note"}
    comment = {"type": id_type, "x-tenter": "ref:comment"}
    title = string(minLength=1, maxLength=80)
    tag = string("name:tag", pattern="^[a-z][a-z0-9_-]*$", maxLength=40)
    setting, login = string("name:setting"), string("unique:login", maxLength=100)
    limit = {"type": "integer", "minimum": 1, "maximum": 6}
    block = {"$ref": "#/$defs/block"}
    blocks = {"type": "array", "items": block, "minItems": 1, "maxItems": 2}
    kinds = [
        closed(kind={"const": "text"}, text=string()),
        closed(kind={"const": "link"}, url=string(format="uri")),
        closed(kind={"const": "group"}, blocks=blocks),
    ]
    details = {
        "body": block,
        "tags": {"type": "array", "items": tag, "maxItems": 3},
        "due": {"anyOf": [string(format="date-time"), {"type": "null"}]},
        "weight": {"type": "number", "exclusiveMinimum": 0, "maximum": 1},
        "colour": string(pattern="^#[0-9a-f]{6}$"),
        "metadata": extensible({"source": string(format="uuid"), "pinned": {"type": "boolean"}}),
    }
    definitions = {"$defs": {"block": {"oneOf": kinds}}}
    contact = {"allOf": [extensible(name=string()), extensible(email=string(format="email"))]}
    paging = {"after": string("ref:cursor"), "limit": limit, "order": {"enum": ["up", "down"]}}
    return [
        operation("create_note", extensible(details, title=title) | definitions, note="$.note.id"),
        operation("put_note", closed(id=note, title=title), note="$.note.id"),
        operation("get_note", closed(id=note), reads=True, comment="$.comments[*].id"),
        operation("delete_notes", closed(ids={"type": "array", "items": note, "maxItems": 3})),
        operation("list_notes", closed(paging), reads=True, note="$.items[*].id", cursor="$.next"),
        operation("search", extensible(q=string("query")), reads=True, note="$.hits..id"),
        operation("add_comment", closed(note=note, text=string()), comment="$['comment']['id']"),
        operation("get_comment", closed(note=note, id=comment), reads=True),
        operation("set_setting", closed({"filter": string("query")}, key=setting, value=string())),
        operation("get_setting", closed(key=setting), reads=True),
        operation("register", closed(login=login, contact=contact)),
        operation("login_available", closed(login=login), reads=True),
        operation("usage", closed({"account": string("tenant")}), reads=True),
    ]


def misfit(value: object, schema: Json, root: Json, path: str = "$") -> str | None:
    """The first way in which a value breaks a schema. It knows only the keywords used above."""
    if "$ref" in schema:
        schema = root["$defs"][schema["$ref"].removeprefix("#/$defs/")]
    if "type" in schema and type(value) not in TYPES[schema["type"]]:
        return f"{path} is no {schema['type']}"
    for keyword in broken_keywords(value, schema, root):
        return f"{path} breaks {keyword}"
    members: list[tuple[object, object, Json]] = []
    if isinstance(value, dict):
        known = schema.get("properties", {})
        members = [(key, member, known[key]) for key, member in value.items() if key in known]
    elif isinstance(value, list) and "items" in schema:
        members = [(index, item, schema["items"]) for index, item in enumerate(value)]
    problems = (misfit(member, part, root, f"{path}.{key}") for key, member, part in members)
    return next(filter(None, problems), None)


def broken_keywords(value: Any, schema: Json, root: Json) -> Iterator[str]:  # noqa: ANN401
    for keyword, wanted in schema.items():
        match keyword:
            case "const":
                fits = value == wanted
            case "enum":
                fits = value in wanted
            case "required":
                fits = all(key in value for key in wanted)
            case "additionalProperties":
                fits = wanted or all(key in schema["properties"] for key in value)
            case "minimum":
                fits = value >= wanted
            case "exclusiveMinimum":
                fits = value > wanted
            case "maximum":
                fits = value <= wanted
            case "minLength" | "minItems":
                fits = len(value) >= wanted
            case "maxLength" | "maxItems":
                fits = len(value) <= wanted
            case "pattern":
                fits = bool(re.search(wanted, value))
            case "format":
                fits = bool(re.fullmatch(FORMATS[wanted], value))
            case "oneOf" | "anyOf" | "allOf":
                count = sum(misfit(value, branch, root) is None for branch in wanted)
                fits = count >= 1 if keyword == "anyOf" else count == 1
                if keyword == "allOf":
                    fits = count == len(wanted)
            case _:
                fits = True
        if not fits:
            yield keyword
