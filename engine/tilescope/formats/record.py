"""Reads the record of a kernel's calls."""

import msgspec

from tilescope.diagnostics import InputError, Message, Place
from tilescope.formats.io import json_text
from tilescope.formats.io.containers import Member
from tilescope.formats.io.streams import reading
from tilescope.graph.record import RECORD_VERSION, Record


class _Versioned(msgspec.Struct):
    version: int


def read_record(member: Member, run_name: str) -> Record:
    with reading(f"{run_name.rstrip('/')}/{member.path}"):
        text = json_text.as_utf8(member.read())
        try:
            if (version := json_text.decode(text, msgspec.json.Decoder(_Versioned)).version) != RECORD_VERSION:
                cause = Message(
                    "its version is {found}, and this Tilescope reads {known}", found=version, known=RECORD_VERSION
                )
                raise InputError(Place(), cause, Message("Update Tilescope, or delete the file."))
            return json_text.decode(text, msgspec.json.Decoder(Record))
        except msgspec.ValidationError as error:
            where, cause = json_text.mismatch(error)
            raise InputError(Place(within=where), cause) from None
