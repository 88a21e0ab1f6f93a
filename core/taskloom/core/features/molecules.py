"""SMILES as Morgan counts (Rogers and Hahn 2010) and a few descriptors, by RDKit."""

import re
from functools import cache, lru_cache
from importlib.util import find_spec
from typing import Any

import numpy as np
lazy import rdkit
lazy from rdkit import Chem, rdBase
lazy from rdkit.Chem import rdFingerprintGenerator, rdMolDescriptors
lazy from rdkit.Chem.MolStandardize import rdMolStandardize

from taskloom.core.tensors.counts import PLACES, SLOTS, packed
from taskloom.spec.errors import InputError
from taskloom.spec.tasks import Array

RADIUS = 2
LONGEST = 2000
"""Characters. Finding the rings of a far longer one could take minutes."""
DESCRIPTORS = {
    "weight": "CalcExactMolWt",
    "heavy atoms": "CalcNumHeavyAtoms",
    "polar area": "CalcTPSA",
    "donors": "CalcNumLipinskiHBD",
    "acceptors": "CalcNumLipinskiHBA",
    "rotatable bonds": "CalcNumRotatableBonds",
    "rings": "CalcNumRings",
    "aromatic rings": "CalcNumAromaticRings",
    "sp3 share": "CalcFractionCSP3",
}
REMEMBERED = 2**17
"""Molecules, at under 1 kB each. Rounds of `suggest` send the same candidates again."""
CHARGE = re.compile(r"\[[^\]]*[+-]")


class Molecules:
    names = ("logP", *DESCRIPTORS)
    slots = SLOTS

    @property
    def description(self) -> str:
        _require_rdkit()
        counts = f"{PLACES:,} Morgan counts of radius {RADIUS}"
        return f"{counts} and {len(self.names)} descriptors, by RDKit {rdkit.__version__}"

    def __call__(self, smiles: str) -> Array:
        """float32: the descriptors, and then the packed counts."""
        return _features(smiles)


def flaw_in(smiles: str) -> str | None:
    try:
        _parsed(smiles)
    except ValueError as error:
        return str(error)
    return None


@lru_cache(REMEMBERED)
def _features(smiles: str) -> Array:
    molecule = _parent(smiles)
    numbers = [getattr(rdMolDescriptors, name)(molecule) for name in DESCRIPTORS.values()]
    log_p = rdMolDescriptors.CalcCrippenDescriptors(molecule)[0]
    counts = _morgan().GetCountFingerprint(molecule).GetNonzeroElements()
    # Sums over atoms differ in their last digits with the order of the atoms.
    return np.concatenate([np.round([log_p, *numbers], 6), packed(counts)], dtype=np.float32)


def _parent(smiles: str) -> Any:
    """Its largest organic part, with no charge that a proton would remove."""
    molecule = _parsed(smiles)
    if "." not in smiles and not CHARGE.search(smiles):
        return molecule
    with rdBase.BlockLogs():
        largest = rdMolStandardize.LargestFragmentChooser(preferOrganic=True).choose(molecule)
        parent = rdMolStandardize.Uncharger().uncharge(largest)
        Chem.SanitizeMol(parent, catchErrors=True)
    return parent


def _parsed(smiles: str) -> Any:
    """Raises a `ValueError` that says why not."""
    _require_rdkit()
    if len(smiles) > LONGEST:
        raise ValueError(f"is longer than the limit of {LONGEST:,} characters")
    options = Chem.SmilesParserParams()
    options.parseName = False  # Or `CC O` would be ethane, named O.
    with rdBase.BlockLogs():
        # RDKit stops reading at the first odd character, and takes what came before.
        if smiles.isascii() and smiles.isprintable():
            if (molecule := Chem.MolFromSmiles(smiles, options)) is not None:
                return molecule
            options.sanitize = options.removeHs = False
            if (unchecked := Chem.MolFromSmiles(smiles, options)) is not None:
                for problem in Chem.DetectChemistryProblems(unchecked):
                    raise ValueError(
                        f"is no valid molecule ({' '.join(problem.Message().split())})"
                    )
    raise ValueError("does not parse as SMILES")


@cache
def _morgan() -> Any:
    return rdFingerprintGenerator.GetMorganGenerator(radius=RADIUS, fpSize=PLACES)


@cache
def _require_rdkit() -> None:
    if find_spec("rdkit") is None:
        raise InputError("SMILES need RDKit; install Taskloom's molecules extra", "types")
