"""examples/llm/ against transformers, with tiny random models, and examples/train.py."""

import importlib
import json
import runpy
import sys
from functools import partial

import pytest

from ..conftest import EXAMPLES
from .compare import kernels, torch

SIZES = {
    "vocab_size": 50,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "eos_token_id": 1,
}
LLAMA_3 = {
    "rope_type": "llama3",
    "rope_theta": 500.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}


@pytest.fixture
def llm(monkeypatch):
    """Imports one of the example's modules."""
    # transformers would take tests/kernels/ for the package of that name, which it can do without.
    monkeypatch.setitem(sys.modules, "kernels", None)
    pytest.importorskip("transformers")
    monkeypatch.syspath_prepend(EXAMPLES / "llm")
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    return importlib.import_module


def save(folder, family, dtype=torch.float16, **settings):
    """Returns the model in float32. Its weights are large enough that every part of it matters."""
    from transformers import AutoConfig, AutoModelForCausalLM

    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(AutoConfig.for_model(family, **SIZES | settings))
    for name, weight in model.named_parameters():
        spread = 0.5 if weight.dim() == 1 else weight.shape[1] ** -0.5
        weight.data = (spread * torch.randn(weight.shape) + ("norm" in name)).to(dtype)
    model.save_pretrained(folder, max_shard_size="100KB")
    return model.float().eval().requires_grad_(False)


def edit_config(folder, **changes):
    settings = json.loads((folder / "config.json").read_text()) | changes
    (folder / "config.json").write_text(json.dumps(settings))


@pytest.mark.parametrize(
    ("family", "dtype", "settings"),
    [
        ("llama", torch.bfloat16, {"rope_parameters": LLAMA_3, "tie_word_embeddings": True}),
        ("llama", torch.float16, {"rope_parameters": LLAMA_3, "attention_bias": True}),
        ("mistral", torch.float16, {"sliding_window": 7}),
        (
            "qwen2",
            torch.float16,
            {"use_sliding_window": True, "sliding_window": 7, "max_window_layers": 1},
        ),
    ],
    ids=["tied", "biased", "mistral", "qwen2"],
)
def test_logits_match_transformers(llm, tmp_path, device, family, dtype, settings):
    """Two sequences: their prompts, more of their prompts, and two steps of decoding."""
    reference = save(tmp_path, family, dtype, **settings)
    model = llm("checkpoint").load(tmp_path, device)
    assert model.table.dtype == dtype
    cache = llm("model").Cache(model, 2, 50)
    cache.layers.fill_(torch.nan)
    tokens = torch.randint(50, (2, 50))
    expected = reference(tokens).logits
    for counts in [(37, 4), (3, 9), (1, 1), (1, 1)]:
        new = [row[at : at + n].tolist() for row, at, n in zip(tokens, cache.lengths, counts)]
        logits = llm("model").next_logits(model, cache, cache.admit(new)).float().cpu()
        wanted = expected[[0, 1], [length - 1 for length in cache.lengths]]
        assert (logits - wanted).norm() < 5 * torch.finfo(dtype).eps * wanted.norm()


def test_the_older_spelling_of_rope_scaling(llm, tmp_path):
    for rope in [LLAMA_3, {"rope_type": "linear", "rope_theta": 500.0, "factor": 4.0}]:
        expected = save(tmp_path, "llama", rope_parameters=rope).model.rotary_emb.inv_freq
        scaling = {"type": rope["rope_type"]} | {k: rope[k] for k in rope if "rope" not in k}
        edit_config(tmp_path, rope_parameters=None, rope_theta=500, rope_scaling=scaling)
        torch.testing.assert_close(llm("checkpoint").read_config(tmp_path).frequencies, expected)


def test_the_command_prints_what_transformers_generates(llm, tmp_path, capsys, monkeypatch, device):
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import PreTrainedTokenizerFast

    monkeypatch.setattr(torch.cuda, "is_available", lambda: device == "cuda")
    reference = save(tmp_path, "llama")
    words = Tokenizer(models.WordLevel({f"w{i}": i for i in range(50)}, "w0"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    template = "w7 {{ messages[0].content }} w8"
    PreTrainedTokenizerFast(tokenizer_object=words, chat_template=template).save_pretrained(
        tmp_path
    )
    expected = reference.generate(torch.tensor([[7, 20, 30, 8]]), max_new_tokens=5)[0, 4:].tolist()
    assert len(expected) == 5 and expected[3] not in expected[:3]
    edit_config(tmp_path, eos_token_id=[1, expected[3]])
    llm("generate").main([str(tmp_path), "w20 w30"])
    assert capsys.readouterr().out.split() == [f"w{i}" for i in expected[:3]]


def test_what_cannot_run_is_refused_by_name(llm, tmp_path):
    save(tmp_path, "llama")
    config, checkpoint = (tmp_path / "config.json").read_text(), llm("checkpoint")
    refused = partial(pytest.raises, checkpoint.CheckpointError)
    for changes, message in [
        ({"model_type": "gemma"}, "model_type 'gemma' is not supported"),
        ({"rope_parameters": {"rope_type": "yarn"}}, "rope_type 'yarn' is not supported"),
        ({"rope_parameters": {"rope_type": "linear"}}, "config.json lacks 'factor'"),
        ({"hidden_act": "relu"}, "hidden_act 'relu' is not supported"),
        ({"quantization_config": {"bits": 4}}, "with quantization_config is not supported"),
        ({"num_hidden_layers": 1}, "has model.layers.1.input_layernorm.weight, which is not"),
        ({"num_hidden_layers": 3}, "lacks model.layers.2.input_layernorm.weight"),
        ({"vocab_size": 51}, r"embed_tokens.weight has shape \(50, 64\), but config.json implies"),
    ]:
        edit_config(tmp_path, **changes)
        with refused(match=message):
            checkpoint.load(tmp_path, "cpu")
        (tmp_path / "config.json").write_text(config)
    shard = min(tmp_path.glob("*.safetensors"))
    shard.write_bytes(shard.read_bytes()[:-10])
    with pytest.raises(SystemExit, match=f"error: cannot read .*{shard.name}"):
        llm("generate").main([str(tmp_path), "w1"])


def test_training_follows_pytorch(device):
    example = runpy.run_path(str(EXAMPLES / "train.py"))
    ours, theirs = (example["train"](ops, device, 5) for ops in (kernels, example["PYTORCH"]))
    assert ours == pytest.approx(theirs, rel=3e-3) and ours[-1] < ours[0]
