"""Text as the mean of a Hugging Face encoder's token states (Reimers and Gurevych 2019)."""

import threading
from functools import lru_cache
from typing import Any

lazy import torch
lazy import transformers

from taskloom.core.features.hub import frozen_network, loading
from taskloom.spec.errors import InputError
from taskloom.spec.tasks import Array

FIELD = "data.encoder"
MOST_TOKENS, MOST_CHARACTERS = 256, 5000
_one_at_a_time = threading.Lock()
"""A tokenizer cannot be shared between threads."""


class Sentences:
    slots = 0

    def __init__(self, model: str) -> None:
        self.model = model
        self.description = f"the mean token of {model}"

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(str(place + 1) for place in range(len(self("a"))))

    def __call__(self, text: str) -> Array:
        """float32, of length 1. One text at a time gives the same bits in any company."""
        with _one_at_a_time:
            tokenizer, network = _load(self.model)
            options = {"truncation": True, "max_length": MOST_TOKENS, "return_tensors": "pt"}
            tokens = tokenizer(text[:MOST_CHARACTERS], **options)
        mean = network(**tokens).last_hidden_state[0].mean(0)
        return torch.nn.functional.normalize(mean, dim=0).numpy()


@lru_cache(maxsize=2)
def _load(name: str) -> tuple[Any, Any]:
    with loading(name, "a text encoder", FIELD):
        network = frozen_network(name, FIELD)[0]
        if network.main_input_name != "input_ids" or network.config.is_encoder_decoder:
            raise InputError(f"{name} is not a text encoder", FIELD)
        return transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False), network
