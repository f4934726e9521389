"""Filler text for charts and pages."""

import re
from pathlib import Path

import numpy as np


class Prose:
    def __init__(self, pages: list[Path]) -> None:
        """Takes its words from these HTML pages."""
        text = " ".join(re.sub("<[^>]*>", " ", page.read_text()) for page in pages)
        self.words = re.findall(r"\b[a-z]{2,12}\b", text)
        self.long_words = sorted({word for word in self.words if len(word) > 3})

    def title(self, rng: np.random.Generator, most_words: int) -> str:
        chosen = rng.integers(len(self.long_words), size=rng.integers(1, most_words + 1))
        return " ".join(self.long_words[number] for number in chosen).capitalize()

    def text(self, rng: np.random.Generator, most_words: int) -> str:
        start = rng.integers(len(self.words) - most_words)
        return " ".join(self.words[start : start + rng.integers(most_words // 3, most_words + 1)]).capitalize() + "."
