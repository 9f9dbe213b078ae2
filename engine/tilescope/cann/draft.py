"""A case as text that is still being typed, field by field: flags, an operator's example, or the playground's form."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from tilescope.cann.case import Case, CaseTensor
from tilescope.cann.notation import attribute_text, read_attribute, read_counts, read_tensor, tensor_text
from tilescope.diagnostics import Message, Words
from tilescope.language import _
from tilescope.rules.cann.core.definition import Definition, Presence
from tilescope.rules.cann.core.operators import Operator
from tilescope.rules.families import Refusal
from tilescope.symbolic.parsing import plain

_PLAIN_EXAMPLE = "float32[2, 3, 4]"


@dataclass
class Draft:
    """Empty text is something that is not given. For a list that must be given, it is the empty list."""

    inputs: dict[str, list[str]] = field(default_factory=dict)
    attributes: dict[str, str] = field(default_factory=dict)
    input_instances: str = ""
    output_instances: str = ""
    declared_outputs: list[str] = field(default_factory=list)
    platform: str = ""

    def case(self, definition: Definition) -> Case:
        """Raises Refusal for text that cannot be read."""
        _check_names(Message("inputs"), list(self.inputs), [port.name for port in definition.inputs])
        _check_names(Message("attributes"), list(self.attributes), list(definition.attributes))
        groups = [
            [
                read_tensor(text, _("input {name}").format(name=port.name))
                for text in self.inputs.get(port.name, ())
                if text.strip()
            ]
            for port in definition.inputs
        ]
        inputs: list[CaseTensor | None] = [tensor for group in groups for tensor in group]
        counts: list[int] | None = list(map(len, groups))
        if self.input_instances.strip():
            counts = read_counts(self.input_instances, "input instances")
        elif all(port.presence is not Presence.DYNAMIC for port in definition.inputs) and max(counts or [0]) <= 1:
            inputs, counts = [group[0] if group else None for group in groups], None
            while inputs and inputs[-1] is None:
                inputs.pop()
        attributes = {
            name: text.strip() or "[]"
            for name, text in self.attributes.items()
            if text.strip() or definition.attributes[name].is_required_list
        }
        declared = self.declared_outputs if any(map(str.strip, self.declared_outputs)) else []
        return Case(
            definition.name,
            inputs=inputs,
            input_instances=counts,
            output_instances=read_counts(self.output_instances, "output instances") or None,
            attrs={name: read_attribute(definition.attributes[name], text) for name, text in attributes.items()},
            declared_outputs=[read_tensor(text, "declared output") for text in declared],
            platform=plain(self.platform),
        )


def _check_names(what: Words, given: list[str], declared: list[str]) -> None:
    for name in given:
        if name not in declared:
            raise Refusal(
                what, Message("only {names}", names=", ".join(declared)) if declared else Message("none"), name
            )


def draft_of(operator: Operator, case: Case) -> Draft:
    """Raises Refusal if the case's tensors and attributes do not match the definition."""
    draft, attributes = Draft(platform=case.platform), operator.definition.attributes
    ports = operator.instances(case.inputs, case.input_instances).flat()
    for (port, _instance), tensor in zip(ports, filter(None, case.inputs), strict=True):
        draft.inputs.setdefault(port.name, []).append(tensor_text(tensor) or "[-2]")
    _check_names(Message("attributes"), list(case.attrs), list(attributes))
    draft.attributes = {name: attribute_text(attributes[name], value) for name, value in case.attrs.items()}
    draft.output_instances = ", ".join(map(str, case.output_instances or ()))
    draft.declared_outputs = [tensor_text(tensor or CaseTensor()) for tensor in case.declared_outputs]
    return draft


def example_case(operator: Operator) -> Case:
    """The example that the operator was registered with, filled in."""
    definition, draft = operator.definition, Draft()
    for word in operator.example.split():
        name, _, text = word.partition("=")
        if name == "output_instances":
            draft.output_instances = text
        elif name == "platform":
            draft.platform = text
        elif name == "declared_outputs":
            draft.declared_outputs.append(text)
        elif name in definition.attributes:
            draft.attributes[name] = text
        else:
            draft.inputs.setdefault(name, []).append(text)
    for port in definition.inputs:
        if port.presence is Presence.REQUIRED:
            draft.inputs.setdefault(port.name, [_PLAIN_EXAMPLE])
    case = draft.case(definition)
    return replace(case, inputs=[tensor and _with_dtype(tensor) for tensor in case.inputs])


def _with_dtype(tensor: CaseTensor) -> CaseTensor:
    holds_integers = tensor.value is not None and not any(isinstance(value, float) for value in tensor.value)
    return tensor if tensor.dtype else replace(tensor, dtype="int64" if holds_integers else "float32")
