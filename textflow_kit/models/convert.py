"""Turn a Llama-like checkpoint into the GGUF file that llama.cpp reads, without PyTorch."""

import json
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy the checkpoint's bfloat16)
import numpy as np
from gguf import TokenType
from safetensors import safe_open
from tqdm.auto import tqdm

_PRE_TOKENIZERS = {"llama": "smollm", "smollm3": "smaug-bpe", "granite": "refact"}


def convert(files: dict[str, Path], target: Path, quantization: str = "Q8_0") -> None:
    """Write the checkpoint to `target`. `files` are its config, tokenizer and weights, by name."""
    config = json.loads(files["config.json"].read_bytes())
    writer = gguf.GGUFWriter(target, config["model_type"])
    try:
        _add_architecture(writer, config)
        _add_tokenizer(writer, config, json.loads(files["tokenizer.json"].read_bytes()))
        for name, file in files.items():
            if name.endswith(".safetensors"):
                _add_tensors(writer, config, file, gguf.GGMLQuantizationType[quantization])
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
    finally:
        writer.close()


def _add_architecture(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    if config["model_type"] == "granite":
        writer.add_attention_scale(config["attention_multiplier"])
        writer.add_embedding_scale(config["embedding_multiplier"])
        writer.add_residual_scale(config["residual_multiplier"])
        writer.add_logit_scale(config["logits_scaling"])


def _add_tokenizer(
    writer: gguf.GGUFWriter, config: dict[str, Any], tokenizer: dict[str, Any]
) -> None:
    added = tokenizer["added_tokens"]
    ids = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in added}
    tokens = sorted(ids, key=ids.get)
    kinds = {
        token["content"]: TokenType.CONTROL if token["special"] else TokenType.USER_DEFINED
        for token in added
    }
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(_PRE_TOKENIZERS[config["model_type"]])
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.get(token, TokenType.NORMAL) for token in tokens])
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def _add_tensors(
    writer: gguf.GGUFWriter,
    config: dict[str, Any],
    shard: Path,
    quantization: gguf.GGMLQuantizationType,
) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotated = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    with safe_open(shard, "numpy") as tensors:
        for name in tqdm(tensors.keys(), desc="Converting the model", unit="tensor"):
            weights = tensors.get_tensor(name).astype(np.float32)
            if heads := rotated.get(name.split(".")[-2]):
                # llama.cpp's RoPE pairs neighbouring rows; the checkpoint pairs the two halves.
                halves = weights.reshape(heads, 2, -1, weights.shape[1])
                weights = halves.swapaxes(1, 2).reshape(weights.shape)
            kind = quantization if weights.ndim == 2 else gguf.GGMLQuantizationType.F32
            if "embed_tokens" in name:  # they are also the output layer, where rounding hurts most
                kind = gguf.GGMLQuantizationType.Q8_0
            renamed = str(names.get_name(name, try_suffixes=(".weight",)))
            writer.add_tensor(renamed, gguf.quantize(weights, kind), raw_dtype=kind)
