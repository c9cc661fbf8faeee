"""The decoders, by the names that cards know them by."""

from pathlib import Path
from typing import Any

from scalecount.counting.card import Card
from scalecount.counting.decoders.decoder import Decoder
from scalecount.counting.decoders.pyramid.decoder import PyramidDecoder
from scalecount.errors import ModelError
from scalecount.fewshot.decoder import ExamplesDecoder
from scalecount.papers.scalebench.decoders.mask import MaskDecoder
from scalecount.papers.scalebench.decoders.maxima import MaximaDecoder
from scalecount.papers.scalebench.decoders.proposals import ProposalDecoder
from scalecount.papers.si_inr.decoders.density import DensityDecoder
from scalecount.papers.si_inr.decoders.implicit import ImplicitDecoder
from scalecount.papers.si_inr.decoders.scalar import ScalarDecoder
from scalecount.papers.si_inr.decoders.similarity import SimilarityDecoder

DECODERS: dict[str, type[Decoder[Any, Any]]] = {
    "density": DensityDecoder,
    "examples": ExamplesDecoder,
    "implicit": ImplicitDecoder,
    "mask": MaskDecoder,
    "maxima": MaximaDecoder,
    "proposals": ProposalDecoder,
    "pyramid": PyramidDecoder,
    "scalar": ScalarDecoder,
    "similarity": SimilarityDecoder,
}


def decoder_for(card: Card, folder: Path | str = "the model") -> type[Decoder[Any, Any]]:
    if card.decoder not in DECODERS:
        raise ModelError(f"{folder}: needs the decoder '{card.decoder}'; upgrade scalecount")
    return DECODERS[card.decoder]
