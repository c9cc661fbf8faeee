"""A tally of what a user should hear about their labels."""


class Problems:
    """How often each problem was met, and its first example."""

    def __init__(self) -> None:
        self.counts: dict[str, int] = {}
        self.examples: dict[str, str] = {}

    def note(self, problem: str, example: str = "", count: int = 1) -> None:
        """`problem` reads well after a number, as in "3 lines were skipped"."""
        if count:
            self.counts[problem] = self.counts.get(problem, 0) + count
            self.examples.setdefault(problem, example)

    def add(self, other: "Problems") -> None:
        for problem, count in other.counts.items():
            self.note(problem, other.examples[problem], count)

    def lines(self) -> list[str]:
        return [
            f"{count} {problem}" + (f" ({example})" if (example := self.examples[problem]) else "")
            for problem, count in self.counts.items()
        ]
