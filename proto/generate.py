#!/usr/bin/python3
"""Writes the files that follow from proto/: the HTTP API's methods, and the Python client's models.

Run it after changing the API; --check only compares. It needs protoc and Python's protobuf. Both
files are committed, so that reading the docs and installing the client need neither.
"""

from __future__ import annotations

import re
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from google.protobuf import descriptor_pb2 as pb

ROOT = Path(__file__).resolve().parent.parent
PACKAGE = ".warpline.v1."
F = pb.FieldDescriptorProto
MARK = "Generated from proto/ by proto/generate.py. Do not edit."

# What the Python client returns. The messages inside these come with them.
MODELS = ["Identity", "Host", "Run", "Report", "Diagnosis", "KernelRow", "Comparison",
          "CheckReportsResponse", "Top", "Frames", "Memory"]
# Messages that every reply has, so that Python's users need not test them for None.
ALWAYS_SET = {"Report.origin", "Report.summary", "Run.spec", "GpuSummary.gpu", "GpuTime.gpu",
              "Gate.limit", "AllocationGroup.site", "FailedAllocation.site",
              "FailedAllocation.alive", "PagedAllocation.site", "PagedAllocation.figures",
              "Paging.total"}
NOT_IN_REPLIES = {"Summary.kernel_names"}


@dataclass
class Definition:
    """A message or an enum, with its comment and those of its fields or values."""

    proto: Any
    file: str
    comment: str
    members: list[tuple[Any, str]]

    @property
    def is_enum(self) -> bool:
        return isinstance(self.proto, pb.EnumDescriptorProto)

    @property
    def is_map(self) -> bool:
        return not self.is_enum and self.proto.options.map_entry


def short(type_name: str) -> str:
    return type_name.removeprefix(PACKAGE)


class Api:
    def __init__(self) -> None:
        self.types: dict[str, Definition] = {}
        self.methods: list[tuple[Any, str]] = []
        with tempfile.NamedTemporaryFile() as output:
            subprocess.run(["protoc", "-I", ROOT / "proto", "--include_imports",
                            "--include_source_info", "-o", output.name, "warpline/v1/api.proto"],
                           check=True)
            files = pb.FileDescriptorSet.FromString(output.read()).file
        for file in files:
            self._comments = {tuple(place.path): " ".join(place.leading_comments.split())
                              for place in file.source_code_info.location}
            # A path's numbers are those of descriptor.proto's fields.
            self._add(file.name, file.message_type, (4,), "")
            self._add(file.name, file.enum_type, (5,), "")
            for service in file.service:
                self.methods = self._commented(service.method, (6, 0, 2))

    def _commented(self, items: Any, path: tuple[int, ...]) -> list[tuple[Any, str]]:
        return [(item, self._comments.get((*path, i), "")) for i, item in enumerate(items)]

    def _add(self, file: str, protos: Any, path: tuple[int, ...], scope: str) -> None:
        for i, (proto, comment) in enumerate(self._commented(protos, path)):
            is_enum = isinstance(proto, pb.EnumDescriptorProto)
            members = self._commented(proto.value if is_enum else proto.field, (*path, i, 2))
            members = [(one, text) for one, text in members
                       if f"{proto.name}.{one.name}" not in NOT_IN_REPLIES]
            self.types[scope + proto.name] = Definition(proto, file, comment, members)
            if not is_enum:
                self._add(file, proto.nested_type, (*path, i, 3), f"{scope}{proto.name}.")
                self._add(file, proto.enum_type, (*path, i, 4), f"{scope}{proto.name}.")

    def reachable(self, roots: Iterable[str]) -> list[str]:
        """The named types and all that they hold, in alphabetical order."""
        found: set[str] = set()
        waiting = list(roots)
        while waiting:
            name = waiting.pop()
            if name not in found and not self.types[name].is_enum:
                waiting += [short(f.type_name) for f, _ in self.types[name].members if f.type_name]
            found.add(name)
        return sorted(name for name in found if not self.types[name].is_map)

    def map_value(self, field: Any) -> Any:
        entry = self.types.get(short(field.type_name))
        return entry.proto.field[1] if entry and entry.is_map else None


def roles() -> dict[str, str]:
    """By request message, as the server's services register their handlers."""
    found = {}
    for path in sorted((ROOT / "server/api").glob("*.cc")):
        source = path.read_text()
        for role, handler in re.findall(r"Add\(v1::ROLE_(\w+),\s*this,\s*&([\w:]+)\)", source):
            request = re.search(rf"{handler}\([^)]*?v1::(\w+Request)&", source)
            assert request, f"{path} does not define {handler}"
            found[request[1]] = role.lower()
    return found


def markdown_type(api: Api, field: Any) -> str:
    if value := api.map_value(field):
        return f"map of {markdown_type(api, value)}"
    name = link(api, field.type_name) if field.type_name else F.Type.Name(field.type)[5:].lower()
    if field.label == F.LABEL_REPEATED:
        return f"list of {name}"
    return f"optional {name}" if field.HasField("oneof_index") else name


def link(api: Api, type_name: str) -> str:
    return f"[{short(type_name)}](../proto/{api.types[short(type_name)].file})"


def markdown_fields(api: Api, message: Definition) -> str:
    fields = [f"`{field.name}` {markdown_type(api, field)}"
              + (f" (*{escaped(comment.rstrip('.'))}*)" if comment else "")
              for field, comment in message.members]
    return f"{'; '.join(fields) or 'no fields'}. {escaped(message.comment)}".rstrip()


def escaped(comment: str) -> str:
    """Leaves the text between backquotes as it is."""
    parts = comment.split("`")
    parts[::2] = [re.sub(r"([*<])", r"\\\1", part) for part in parts[::2]]
    return "`".join(parts)


def reference(api: Api) -> Iterator[str]:
    yield (f"<!-- {MARK} -->\n# HTTP API methods\n\n[api.md](api.md) says how to call a method. "
           "Each heading gives the least role that may, of viewer,\noperator and admin. A type's "
           "link leads to its fields, whose names are the same in JSON.")
    needs = roles()
    replies = [method.output_type for method, _ in api.methods]
    for method, comment in api.methods:
        yield f"\n## {method.name} ({needs.get(short(method.input_type), 'not served')})\n"
        if comment:
            yield escaped(comment)
        yield "- Request: " + markdown_fields(api, api.types[short(method.input_type)])
        shared = replies.count(method.output_type) > 1
        yield "- Reply: " + (link(api, method.output_type) if shared else
                             markdown_fields(api, api.types[short(method.output_type)]))


def python_field(api: Api, owner: str, field: Any) -> str:
    scalars = {F.TYPE_STRING: ("str", '""'), F.TYPE_BOOL: ("bool", "False"),
               F.TYPE_DOUBLE: ("float", "0.0"), F.TYPE_FLOAT: ("float", "0.0")}
    value = api.map_value(field)
    item = value or field
    kind, default = scalars.get(item.type, ("int", "0"))
    if item.type_name:
        kind = short(item.type_name).replace(".", "")
        default = f"field(default_factory=lambda: {kind}())"
    if item.type == F.TYPE_ENUM:
        default = f'"{enum_words(api.types[short(item.type_name)])[0]}"'
    if value:
        return f"dict[str, {kind}] = field(default_factory=dict)"
    if field.label == F.LABEL_REPEATED:
        return f"list[{kind}] = field(default_factory=list)"
    may_lack = field.type == F.TYPE_MESSAGE and f"{owner}.{field.name}" not in ALWAYS_SET
    return (f"Optional[{kind}] = None" if may_lack or field.HasField("oneof_index")
            else f"{kind} = {default}")


def enum_prefix(enum: Definition) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", enum.proto.name).upper() + "_"


def enum_words(enum: Definition) -> list[str]:
    return [value.name.removeprefix(enum_prefix(enum)).lower() for value, _ in enum.members]


def models(api: Api) -> Iterator[str]:
    yield (f'# {MARK}\n"""What the server returns. The messages of proto/warpline/v1 say what each '
           "field means.\n\nAn enum is a word in lower case. A newer server may use words that are "
           'not listed here.\n"""\n\nfrom __future__ import annotations\n\n'
           "from dataclasses import dataclass, field\nfrom typing import Annotated, Optional\n")
    types = {name: api.types[name] for name in api.reachable(MODELS)}
    for name, one in types.items():
        if one.is_enum:
            yield from textwrap.wrap(", ".join(enum_words(one)), 100, initial_indent="# ",
                                     subsequent_indent="# ")
            yield f'{name.replace(".", "")} = Annotated[str, "{enum_prefix(one)}"]'
    for name, one in types.items():
        if not one.is_enum:
            yield f"\n\n@dataclass(frozen=True)\nclass {name.replace('.', '')}:"
            for field, _ in one.members:
                yield f"    {field.name}: {python_field(api, name, field)}"


def generated() -> dict[Path, str]:
    api = Api()
    return {ROOT / "docs/api-methods.md": "\n".join(reference(api)) + "\n",
            ROOT / "cli/python/warpline/models.py": "\n".join(models(api)) + "\n"}


if __name__ == "__main__":
    for target, text in generated().items():
        if sys.argv[1:] != ["--check"]:
            target.write_text(text)
        elif target.read_text() != text:
            sys.exit(f"{target} is out of date; run proto/generate.py")
