"""Writes a dump again with new valid shapes. Everything else passes through untouched, unread fields too."""

from collections.abc import Mapping

import msgspec
from msgspec import Raw

from tilescope.diagnostics import InputError, Message, Place
from tilescope.formats.pypto import scalars
from tilescope.graph.document import Document
from tilescope.graph.model import Function, TensorId
from tilescope.symbolic import ExpressionError, Shape

_OBJECT = msgspec.json.Decoder(dict[str, Raw])
_ARRAY = msgspec.json.Decoder(list[Raw])


def with_valid_shapes(document: Document, shapes: Mapping[int, Mapping[TensorId, Shape | None]]) -> bytes:
    """`shapes` holds each tensor's valid shape, by the magic of its function."""
    encoded: dict[Shape, Raw] = {}

    def patched_tensor(text: Raw, function: Function, valid: Mapping[TensorId, Shape | None]) -> object:
        try:
            tensor = _OBJECT.decode(text)
            magic = msgspec.json.decode(tensor["magic"], type=int)
        except (msgspec.ValidationError, KeyError):
            return text  # The reader has reported it.
        if not (shape := valid.get(magic)):
            return text
        if shape not in encoded:
            try:
                encoded[shape] = Raw(msgspec.json.encode([scalars.encode(function.as_written(size)) for size in shape]))
            except ExpressionError as error:
                place = Place(document.file, function.name, tensor=magic)
                raise InputError(place, Message("{cause}", cause=error)) from None
        return tensor | {"dynvalidshape": encoded[shape]}

    top = _OBJECT.decode(document.content)
    functions: list[object] = []
    for header, text in zip(document.headers, _ARRAY.decode(top["functions"]), strict=True):
        if header.magic not in shapes:
            functions.append(text)
            continue
        fields = _OBJECT.decode(text)
        function = document.function(header)
        tensors = [patched_tensor(item, function, shapes[header.magic]) for item in _ARRAY.decode(fields["tensors"])]
        functions.append({**fields, "tensors": tensors})
    return msgspec.json.encode({**top, "functions": functions})
