"""The decoders, by the names that cards know them by."""

from pathlib import Path
from typing import Any

from scalecount.counting.card import Card
from scalecount.counting.decoders.decoder import Decoder
from scalecount.counting.decoders.density import DensityDecoder
from scalecount.counting.decoders.examples.decoder import ExamplesDecoder
from scalecount.counting.decoders.implicit import ImplicitDecoder
from scalecount.counting.decoders.mask import MaskDecoder
from scalecount.counting.decoders.maxima import MaximaDecoder
from scalecount.counting.decoders.proposals import ProposalDecoder
from scalecount.counting.decoders.pyramid.decoder import PyramidDecoder
from scalecount.counting.decoders.scalar import ScalarDecoder
from scalecount.counting.decoders.similarity import SimilarityDecoder
from scalecount.errors import ModelError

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
