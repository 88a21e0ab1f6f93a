"""One fitted learner of a model."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from taskloom.core.episodes.coding import Coding
from taskloom.core.episodes.known import TaskShape
from taskloom.core.methods.assembly import build_predictor
from taskloom.core.tensors.files import Sections
from taskloom.core.tensors.predictive import Predictor
from taskloom.core.tensors.size import Size
from taskloom.core.tensors.weights import Weights
from taskloom.spec.data import Schema
from taskloom.spec.methods import Network


@dataclass(frozen=True)
class Member:
    """A learner's weights, with the scaling under which they were learned."""

    network: Network
    coding: Coding
    size: Size
    weights: Weights

    @cached_property
    def predictor(self) -> Predictor:
        """In the user's units."""
        # Copies are laid out alike in memory, so a loaded model rounds as the trained one does.
        weights = {name: value.contiguous().clone() for name, value in self.weights.items()}
        scaled = build_predictor(self.network, TaskShape.of(self.coding, self.size), weights)
        return self.coding.around(scaled, next(iter(weights.values())).device)

    def sections(self, prefix: str) -> Sections:
        return {f"{prefix}weights": self.weights, f"{prefix}scaling": self.coding.state()}

    def described(self) -> dict[str, Any]:
        return {
            "network": self.network.model_dump(mode="json"),
            "features": self.coding.scaling.schema.model_dump(),
            "size": asdict(self.size),
        }

    @classmethod
    def restored(cls, sections: Sections, prefix: str, described: Mapping[str, Any]) -> Member:
        state = {name: value.cpu() for name, value in sections[f"{prefix}scaling"].items()}
        return cls(
            Network.parse(described["network"]),
            Coding.restored(Schema(**described["features"]), state),
            Size(**described["size"]),
            sections[f"{prefix}weights"],
        )
