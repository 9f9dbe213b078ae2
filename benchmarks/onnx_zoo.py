"""Public models as ONNX files: downloaded by name or exported with PyTorch, once, into build/models."""

# PyTorch and the model libraries are installed only in the benchmark's own environment.
# mypy: disable-error-code="import-not-found, import-untyped"

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

FOLDER = Path(__file__).resolve().parents[1] / "build" / "models"

Axes = Mapping[str, Mapping[int, str]]
"""For each input, the names of its dynamic axes."""


class Model(NamedTuple):
    title: str
    file: Callable[[], Path]
    sizes: tuple[Mapping[str, int], ...]
    """Values of the named dimensions at which it is run."""
    switch: tuple[str, bool] | None = None
    """For a model that is one If: the input that chooses the branch, and its value."""


def _downloaded(name: str, file: str = "model") -> Path:
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(name, f"onnx/{file}.onnx", cache_dir=FOLDER / "hub"))


def _exported(name: str, prepare: Callable[[str], tuple[Any, dict[str, Any], Axes]], *, dynamo: bool) -> Path:
    path = FOLDER / f"{name.rpartition('/')[2]}-{'dynamo' if dynamo else 'traced'}.onnx"
    if not path.exists():
        import torch

        module, inputs, axes = prepare(name)
        # The wrappers take *tensors, which torch.export sees as one argument.
        dynamic = {"dynamic_shapes": (tuple(axes.values()),)} if dynamo else {"dynamic_axes": axes}
        with torch.no_grad():
            torch.onnx.export(
                module.eval(), tuple(inputs.values()), path, input_names=list(inputs), dynamo=dynamo, opset_version=18,
                **dynamic,
            )  # fmt: skip
    return path


def _wrapped(model: Any, forward: Callable[..., Any]) -> Any:
    """A module that takes and returns plain tensors, as an exporter needs."""
    import torch

    wrapper = type("Wrapper", (torch.nn.Module,), {"forward": lambda self, *tensors: forward(self.model, *tensors)})()
    wrapper.model = model
    return wrapper


def _decoder(name: str) -> tuple[Any, dict[str, Any], Axes]:
    import torch
    from transformers import AutoModelForCausalLM, DynamicCache

    def forward(model: Any, tokens: Any, mask: Any, *past: Any) -> tuple[Any, ...]:
        cache = DynamicCache()
        for layer, (keys, values) in enumerate(zip(past[::2], past[1::2], strict=True)):
            cache.update(keys, values, layer)
        logits = model(input_ids=tokens, attention_mask=mask, past_key_values=cache, use_cache=True).logits
        return logits, *(tensor for layer in cache.layers for tensor in (layer.keys, layer.values))

    model = AutoModelForCausalLM.from_pretrained(name, attn_implementation="eager", dtype=torch.float32)
    inputs = {"input_ids": torch.ones(2, 3, dtype=torch.long), "attention_mask": torch.ones(2, 8, dtype=torch.long)}
    axes = {"input_ids": {0: "batch", 1: "sequence"}, "attention_mask": {0: "batch", 1: "past + sequence"}}
    with torch.no_grad():
        cache = model(input_ids=torch.ones(2, 5, dtype=torch.long), use_cache=True).past_key_values
    for number, layer in enumerate(cache.layers):
        for part, tensor in (("key", layer.keys), ("value", layer.values)):
            inputs[f"past.{number}.{part}"] = tensor.contiguous()
            axes[f"past.{number}.{part}"] = {0: "batch", 2: "past"}
    return _wrapped(model, forward), inputs, axes


def _vision(name: str) -> tuple[Any, dict[str, Any], Axes]:
    import torch
    from transformers import AutoModel

    module = _wrapped(AutoModel.from_pretrained(name), lambda model, pixels: model(pixel_values=pixels).to_tuple())
    return module, {"pixels": torch.zeros(2, 3, 224, 252)}, {"pixels": {0: "batch", 2: "height", 3: "width"}}


_ENCODER = ({"batch_size": 2, "sequence_length": 7}, {"batch_size": 3, "sequence_length": 19})
_DECODER = ({"batch": 2, "sequence": 5, "past": 11}, {"batch": 3, "sequence": 1, "past": 7})
_IMAGE = ({"batch": 2, "height": 97, "width": 130}, {"batch": 1, "height": 224, "width": 171})
_WHISPER = tuple(
    {"batch_size": batch, "decoder_sequence_length": tokens, "past_decoder_sequence_length": past}
    | {"encoder_sequence_length": 2 * frames, "encoder_sequence_length_out": frames}
    for batch, tokens, past, frames in ((2, 5, 11, 13), (3, 1, 7, 20))
)
_SPEECH = ({"sequence_length": 5}, {"sequence_length": 9})

MODELS = (
    Model("all-MiniLM-L6-v2, as published", partial(_downloaded, "Xenova/all-MiniLM-L6-v2"), _ENCODER),
    Model("all-MiniLM-L6-v2, quantised", partial(_downloaded, "Xenova/all-MiniLM-L6-v2", "model_quantized"), _ENCODER),
    *(
        Model(
            f"whisper-tiny decoder{form}, {'with' if has_cache else 'no'} cache",
            partial(_downloaded, "Xenova/whisper-tiny", file),
            _WHISPER,
            ("use_cache_branch", has_cache),
        )
        for form, file in (("", "decoder_model_merged"), (", quantised", "decoder_model_merged_quantized"))
        for has_cache in (False, True)
    ),
    Model(
        "Kokoro-82M, quantised", partial(_downloaded, "onnx-community/Kokoro-82M-v1.0-ONNX", "model_quantized"), _SPEECH
    ),
    *(
        Model(
            f"{name.rpartition('/')[2]}, {'torch.export' if dynamo else 'traced'}",
            partial(_exported, name, prepare, dynamo=dynamo),
            sizes,
        )
        for name, prepare, sizes, dynamo in (
            ("distilbert/distilgpt2", _decoder, _DECODER, False),
            ("distilbert/distilgpt2", _decoder, _DECODER, True),
            ("HuggingFaceTB/SmolLM2-135M-Instruct", _decoder, _DECODER, False),
            ("microsoft/resnet-50", _vision, _IMAGE, False),
            ("facebook/dinov2-small", _vision, _IMAGE, False),
            ("facebook/dinov2-small", _vision, _IMAGE, True),
        )
    ),
)
