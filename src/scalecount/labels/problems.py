"""A tally of what a user should hear about their labels."""


class Problems:
    """How often each problem was met, and its first example."""

    def __init__(self) -> None:
        self._counts: dict[str, int] = {}
        self._examples: dict[str, str] = {}

    def note(self, problem: str, example: str = "", count: int = 1) -> None:
        """`problem` reads well after a number, as in "3 lines were skipped"."""
        if count:
            self._counts[problem] = self._counts.get(problem, 0) + count
            self._examples.setdefault(problem, example)

    def add(self, other: "Problems") -> None:
        for problem, count in other._counts.items():
            self.note(problem, other._examples[problem], count)

    def lines(self) -> list[str]:
        return [
            f"{count} {problem}" + (f" ({example})" if (example := self._examples[problem]) else "")
            for problem, count in self._counts.items()
        ]
