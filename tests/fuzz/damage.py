"""Seeded damage to bytes, text, JSON and protobuf messages. Each function gives something other than its input."""

import copy
import json
import re

NUMBERS = [0, 1, 2, 3, -1, -2, -7, 16, 33, 999, 2**31, 2**63 - 1, -(2**63), 2**64 - 1]
_SPACED = """( ) [ ] { } , . : ; ? @ = == ! && || < >= + - * ** / % \\ ' " # .. ~ 0 1 -1 -2 1.5 1e999 0x10 ² ٣
    n i x.shape[0] x.shape[9] x[i] args[1] min( clamp( select( /0 %0 if else not lambda None nan inf true
    （ ） ， 【 】 ： ＝ １６ × … “ 行数 😀 {0} {name} %s <b> RUNTIME_GetInputShapeDim() ARG_x"""
_LONG = ["9" * 19, "9" * 150, "9" * 5000, "(" * 250, "-" * 3000, "*n" * 300, "+1" * 2000]
WORDS = [*_SPACED.split(), "", " ", "\n", "\0", "\ufeff", *_LONG]
VALUES = [*NUMBERS, 10**30, 10**200, 0.5, 1e308, None, True, "", "n", "n/0", "\ud800", [], [[]], [None], [-1], [-2],
          [0] * 40, [2**63 - 1] * 3, {}, {"value": []}, json.loads("[" * 60 + "]" * 60)]  # fmt: skip


def _repeated(damage_once):
    def damage(original, rng):
        damaged = original
        while damaged == original or rng.random() < 0.35:
            damaged = damage_once(damaged, rng)
        return damaged

    return damage


@_repeated
def damaged_bytes(data, rng):
    start = rng.randint(0, len(data))
    end = start + rng.choice([0, 1, 1, 1, 2, 4, 8, 64])
    piece = data[(source := rng.randint(0, len(data))) : source + end - start]
    flipped = bytes(byte ^ 1 << rng.randrange(8) for byte in data[start:end])
    put = rng.choice(
        [b"", piece, flipped, flipped, rng.randbytes(end - start), b"\xff" * 4, rng.choice(WORDS).encode()]
    )
    return data[:start] if rng.random() < 0.05 else data[:start] + put + data[end:]


@_repeated
def damaged_text(text, rng):
    """A word for another, mostly of its own kind, so that much of it still parses."""
    words = re.findall(r"\w+|.", text, re.DOTALL) or [""]
    at = rng.randrange(len(words))
    alike = [word for word in words if word.isalnum() == words[at].isalnum()]
    alike = list(map(str, NUMBERS)) if words[at].isdigit() else alike
    words[at] = rng.choice([rng.choice(alike)] * 3 + [rng.choice(WORDS), words[at] + rng.choice(WORDS), ""])
    return "".join(words)


def mistyped(text, rng):
    return (
        damaged_text(text, rng) if rng.random() < 0.75 else damaged_bytes(text.encode(), rng).decode(errors="replace")
    )


def _slots(top):
    slots = [(top, 0)]
    for parent, key in slots:
        if isinstance(value := parent[key], dict | list):
            slots += [(value, inner) for inner in (value if isinstance(value, dict) else range(len(value)))]
    return slots


@_repeated
def damaged_tree(tree, rng):
    """Decoded JSON or TOML with a value dropped, repeated, moved or changed."""
    top = [json.loads(json.dumps(tree))]
    slots = _slots(top)
    parent, key = rng.choice(slots)
    value, action = parent[key], rng.random()
    if action < 0.12 and parent is not top:
        del parent[key]
    elif action < 0.2 and isinstance(parent, list):
        parent.insert(key, copy.deepcopy(value))
    elif action < 0.45:
        parent[key] = copy.deepcopy(rng.choice([p[k] for p, k in slots if type(p[k]) is type(value)]))
    elif action < 0.8 and isinstance(value, int | str):
        parent[key] = damaged_text(value, rng) if isinstance(value, str) else rng.choice(NUMBERS)
    else:
        parent[key] = copy.deepcopy(rng.choice(VALUES))
    return top[0]


def _fields(message):
    for field, value in message.ListFields():
        yield message, field
        if field.message_type:
            for inner in value if field.is_repeated else [value]:
                yield from _fields(inner)


@_repeated
def damaged_message(original, rng):
    """A protobuf message with a field dropped, repeated or changed."""
    top = copy.deepcopy(original)
    fields = list(_fields(top))
    if not fields:
        return top
    message, field = rng.choice(fields)
    value = getattr(message, field.name)
    like = [getattr(m, f.name) for m, f in fields if f.type == field.type and not f.is_repeated]

    def changed(old):
        if isinstance(old, str):
            return rng.choice(like) if like and rng.random() < 0.7 else damaged_text(old, rng)
        return damaged_bytes(old, rng) if isinstance(old, bytes) else rng.choice(NUMBERS)

    try:
        if rng.random() < 0.15 or (field.message_type and not field.is_repeated):
            message.ClearField(field.name)
        elif not field.is_repeated:
            setattr(message, field.name, changed(value))
        elif field.message_type or rng.random() < 0.3:
            value.append(copy.deepcopy(rng.choice(value))) if rng.random() < 0.5 else value.pop(
                rng.randrange(len(value))
            )
        else:
            value[at] = changed(value[(at := rng.randrange(len(value)))])
    except ValueError:  # The field's type cannot hold the number.
        pass
    return top
