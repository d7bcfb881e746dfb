"""A checkpoint of random weights that llama.cpp really loads, and a loopback hub that serves it."""

import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import ml_dtypes
import numpy as np
from safetensors.numpy import save_file

REVISION = "1" * 40


def write_checkpoint(folder):
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    special = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
    tokens = [*special, *map(chr, printable), *map(chr, range(256, 324)), "ab"]
    tokenizer = {
        "model": {"vocab": {token: n for n, token in enumerate(tokens)}, "merges": ["a b"]},
        "added_tokens": [{"id": n, "content": t, "special": True} for n, t in enumerate(special)],
    }
    config = {
        **{"num_hidden_layers": 1, "hidden_size": 64, "intermediate_size": 64},
        **{"num_attention_heads": 1, "num_key_value_heads": 1, "max_position_embeddings": 16_384},
        **{"rope_theta": 10000.0, "rms_norm_eps": 1e-5, "bos_token_id": 1, "eos_token_id": 2},
        "model_type": "llama",
    }
    layer = "model.layers.0"
    shapes = {"model.embed_tokens": (len(tokens), 64), "model.norm": (64,)}
    shapes |= {f"{layer}.self_attn.{name}_proj": (64, 64) for name in "qkvo"}
    shapes |= {f"{layer}.mlp.{name}_proj": (64, 64) for name in ("gate", "up", "down")}
    shapes |= {f"{layer}.{name}_layernorm": (64,) for name in ("input", "post_attention")}
    random = np.random.default_rng(0)
    weights = {f"{name}.weight": random.normal(size=shape) for name, shape in shapes.items()}
    weights["model.embed_tokens.weight"][97:] = 0  # so that it only ever says ASCII
    folder.mkdir(exist_ok=True)
    save_file(
        {name: each.astype(ml_dtypes.bfloat16) for name, each in weights.items()},
        folder / "model.safetensors",
    )
    for name, content in (("config.json", config), ("tokenizer.json", tokenizer)):
        (folder / name).write_text(json.dumps(content), encoding="utf-8")
    return folder


@contextmanager
def hub(folder):
    """While `hub.stall` is set, the weights stop half way and `hub.stalled` is set."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            file = folder / self.path.rpartition("/")[2]
            data = file.read_bytes() if file.is_file() else b""
            self.start = int(self.headers.get("Range", "bytes=0-")[6:].partition("-")[0])
            self.send_response(404 if not data else 206 if self.start else 200)
            self.send_header("Content-Length", str(len(data) - self.start))
            self.send_header("Content-Range", f"bytes {self.start}-{len(data) - 1}/{len(data)}")
            self.send_header("ETag", hashlib.sha256(data).hexdigest())
            self.send_header("X-Repo-Commit", REVISION)
            self.end_headers()
            return data[self.start :]

        def do_GET(self):
            data = self.do_HEAD()
            if self.path.endswith(".safetensors"):
                if server.stall:
                    self.wfile.write(data[: len(data) // 2])
                    server.stalled.set()
                    closing.wait(60)
                    return
                server.downloads.append(self.start)
            self.wfile.write(data)

        def log_message(self, *arguments): ...

    server, closing = ThreadingHTTPServer(("127.0.0.1", 0), Handler), threading.Event()
    server.stall, server.stalled, server.downloads = False, threading.Event(), []
    server.url = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield server
    finally:
        closing.set()
        server.shutdown()
        server.server_close()
