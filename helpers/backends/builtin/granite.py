"""Turns Granite's published weights into the 8-bit GGUF file that the engine reads.

The same sources always give the same bytes, whose hash is in data/builtin/model.toml.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf.utility import SafetensorsLocal
from numpy.typing import NDArray

BFLOAT16, Q8_0 = gguf.GGMLQuantizationType.BF16, gguf.GGMLQuantizationType.Q8_0
ROWS_AT_ONCE = 1024  # As 32-bit floats, the largest matrix would take 411 MB.


def convert(sources: dict[str, Path], output: Path) -> None:
    config = json.loads(sources["config.json"].read_bytes())
    writer = gguf.GGUFWriter(output, "granite")
    try:
        _add_credit(writer)
        _add_architecture(writer, config)
        _add_tokenizer(writer, config, sources)
        _write_with_tensors(writer, config, sources["model.safetensors"])
    finally:
        writer.close()


def _add_credit(writer: gguf.GGUFWriter) -> None:
    writer.add_name("Granite 4.0 350M")
    writer.add_author("IBM")
    writer.add_license("apache-2.0")
    writer.add_description("Converted to GGUF and quantized to Q8_0 by tool-calling-course.")
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)


def _add_architecture(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_attention_scale(config["attention_multiplier"])
    writer.add_embedding_scale(config["embedding_multiplier"])
    writer.add_residual_scale(config["residual_multiplier"])
    writer.add_logit_scale(config["logits_scaling"])


def _add_tokenizer(
    writer: gguf.GGUFWriter, config: dict[str, Any], sources: dict[str, Path]
) -> None:
    tokenizer = json.loads(sources["tokenizer.json"].read_bytes())
    ids, kinds = tokenizer["model"]["vocab"], {}
    for added in tokenizer["added_tokens"]:
        ids[added["content"]] = added["id"]
        kinds[added["content"]] = (
            gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        )
    tokens = sorted(ids, key=ids.get)
    writer.add_chat_template(sources["chat_template.jinja"].read_text(encoding="utf-8"))
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("dbrx")
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.get(token, gguf.TokenType.NORMAL) for token in tokens])
    writer.add_token_merges([" ".join(pair) for pair in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def _write_with_tensors(writer: gguf.GGUFWriter, config: dict[str, Any], path: Path) -> None:
    """The header lists every tensor, so they are gone through twice, and one is held at a time."""
    gguf_names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, stored in _llama_tensors(path, config):
        shape = gguf.quant_shape_from_byte_shape(stored.shape, BFLOAT16)
        kind = Q8_0 if stored.ndim == 2 else gguf.GGMLQuantizationType.F32
        size = int(np.prod(gguf.quant_shape_to_byte_shape(shape, kind)))
        name = str(gguf_names.get_name(name, try_suffixes=(".weight",)))
        writer.add_tensor_info(name, shape, np.dtype(np.float32), size, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for _name, stored in _llama_tensors(path, config):
        writer.write_tensor_data(
            _quantized(stored) if stored.ndim == 2 else gguf.dequantize(stored, BFLOAT16)
        )


def _llama_tensors(path: Path, config: dict[str, Any]) -> Iterator[tuple[str, NDArray[np.uint8]]]:
    """The weights' bytes, under Llama's names. Granite keeps the gate and up matrices in one."""
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, tensor in SafetensorsLocal(path).tensors.items():
        stored = tensor.mmap_bytes().reshape(*tensor.shape[:-1], -1)
        part = name.split(".")[-2]
        if part in heads:
            yield name, _interleave_rotary(stored, heads[part])
        elif part == "input_linear":
            for half, rows in zip(("gate_proj", "up_proj"), np.split(stored, 2), strict=True):
                yield name.replace("shared_mlp.input_linear", f"mlp.{half}"), rows
        else:
            yield name.replace("shared_mlp.output_linear", "mlp.down_proj"), stored


def _interleave_rotary(rows: NDArray[np.uint8], heads: int) -> NDArray[np.uint8]:
    """llama.cpp pairs neighbouring rotary dimensions; transformers pairs the two halves."""
    return rows.reshape(heads, 2, -1, rows.shape[1]).swapaxes(1, 2).reshape(rows.shape)


def _quantized(stored: NDArray[np.uint8]) -> NDArray[np.uint8]:
    shape = gguf.quant_shape_from_byte_shape(stored.shape, BFLOAT16)
    result = np.empty(gguf.quant_shape_to_byte_shape(shape, Q8_0), np.uint8)
    for first in range(0, len(stored), ROWS_AT_ONCE):
        rows = slice(first, first + ROWS_AT_ONCE)
        result[rows] = gguf.quantize(gguf.dequantize(np.asarray(stored[rows]), BFLOAT16), Q8_0)
    return result
