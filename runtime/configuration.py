"""Reading the settings, so that a mistake is named before anything starts."""

import difflib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import msgspec

from ..common.errors import InputError
from .settings import CameraSettings, Settings

_MAX_CHARACTERS = 200_000


def load_settings(path: str | Path | None = None, **options: Any) -> Settings:
    """The keys of a TOML file, if one is given, with `options` laid over them."""
    options = {key: os.fspath(value) if isinstance(value, Path) else value for key, value in options.items()}
    options = _checked(msgspec.to_builtins(options), Settings, "", where="")
    where = f"{path}: " if path else ""
    stored = _checked(_read(Path(path)), Settings, "", where) if path else {}
    values = stored | options
    cameras = {}
    for name, own in values.get("cameras", {}).items():
        camera = _for_every_camera(stored) | own | _for_every_camera(options)
        cameras[name] = _convert(camera, CameraSettings, f"cameras.{name}", where)
    settings: Settings = _convert(values | {"cameras": cameras}, Settings, "", where)
    return settings


def _read(path: Path) -> dict[str, Any]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(_MAX_CHARACTERS + 1)
        if len(text) > _MAX_CHARACTERS:
            raise InputError(f"{path} is too long for a configuration: the limit is {_MAX_CHARACTERS:,} characters.")
        return msgspec.toml.decode(text, type=dict[str, Any])
    except OSError as error:
        raise InputError(f"Cannot read the configuration {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}. Text goes in straight quotes: key = 'text'.") from None


def _for_every_camera(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if key in CameraSettings.__struct_fields__}


def _checked(table: dict[str, Any], struct: type[msgspec.Struct], prefix: str, where: str) -> dict[str, Any]:
    """Check key by key, since msgspec's own errors give neither a camera's name nor the valid choices.

    A key may be spelled with hyphens, as its option is.
    """
    types = {field.name: field.type for field in msgspec.structs.fields(struct)}
    checked = {}
    for spelled, value in table.items():
        key = spelled.replace("-", "_")
        if key not in types:
            raise InputError(f"{where}Unknown key {prefix + spelled!r}. {_advice(key, list(types), prefix)}")
        if key == "camera" and isinstance(value, dict):
            raise InputError(f"{where}A camera's table is [cameras.NAME]; the key camera names a profile.")
        if key == "links" and isinstance(value, dict):
            raise InputError(f"{where}Each link's table starts with [[links]], in double brackets.")
        if key in checked:
            raise InputError(f"{where}{prefix + key} is given twice. Keep one.")
        checked[key] = _checked_value(value, types[key], prefix + key, where)
    return checked


def _checked_value(value: Any, wanted: Any, key: str, where: str) -> Any:
    struct = _struct_in(wanted)
    if struct and get_origin(wanted) is dict and isinstance(value, dict):
        return {
            _convert(name, get_args(wanted)[0], f"{key}.{name}", where): _checked_value(
                table, struct, f"{key}.{name}", where
            )
            for name, table in value.items()
        }
    if struct and get_origin(wanted) is tuple and isinstance(value, list | tuple):
        return [_checked_value(table, struct, f"{key}[{index}]", where) for index, table in enumerate(value)]
    if struct and get_origin(wanted) is not tuple and isinstance(value, dict):
        value = _checked(value, struct, f"{key}.", where)
    _convert(value, wanted, key, where)
    return value


def _convert(value: Any, wanted: Any, key: str, where: str) -> Any:
    try:
        return msgspec.convert(value, wanted)
    except msgspec.ValidationError as error:
        problem = str(error).replace("`", "").replace(" | null", "").replace("$.", "")
    parts = list(_parts(wanted))
    if choices := [choice for part in parts if get_origin(part) is Literal for choice in get_args(part)]:
        problem += f". Choose from {', '.join(choices)}"
    for part in parts:
        if isinstance(part, msgspec.Meta) and part.pattern and part.description:
            problem = f"Expected {part.description}"
    raise InputError(f"{where}{f'Wrong value for {key}. ' if key else ''}{problem[0].upper()}{problem[1:]}.")


def _advice(key: str, valid: list[str], prefix: str) -> str:
    if key in ("port", "serial", "address", "host", "url"):
        key = "address" if prefix.startswith("links") else "serial"
    if prefix and key in Settings.__struct_fields__ and key not in valid:
        return f"{key} belongs at the top of the file, above the first [table]."
    for field in msgspec.structs.fields(Settings):
        if (struct := _struct_in(field.type)) and key in struct.__struct_fields__ and key not in valid:
            return f"{key} belongs under [{field.name}]."
    nearest = difflib.get_close_matches(key.lower(), valid, n=1, cutoff=0)[0]
    return f"The nearest valid key is {prefix + nearest!r}; docs/reference/configuration.md lists them all."


def _parts(annotation: Any) -> Iterator[Any]:
    yield annotation
    for argument in get_args(annotation):
        yield from _parts(argument)


def _struct_in(annotation: Any) -> type[msgspec.Struct] | None:
    return next((part for part in _parts(annotation) if isinstance(part, type(Settings))), None)
