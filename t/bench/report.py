"""The tables: what each case cost, and each figure beside its target."""

from dataclasses import dataclass
from statistics import median, quantiles

from subject import Subject


@dataclass(frozen=True)
class Target:
    relation: str  # "at most", "under" or "at least"
    bound: float

    def is_met_by(self, value: float) -> bool:
        return {"at most": value <= self.bound, "under": value < self.bound,
                "at least": value >= self.bound}[self.relation]


@dataclass(frozen=True)
class Figure:
    name: str
    values: list[float]  # the figure is their median
    target: Target | None = None
    style: str = ".2f"


def spread(values: list[float], style: str) -> str:
    if len(values) == 1:
        return f"{values[0]:{style}}"

    return (f"{median(values):{style}} "
            f"({min(values):{style}}-{max(values):{style}})")


def ratios(values: list[float], baseline: list[float]) -> list[float]:
    return [value / base for value, base in zip(values, baseline)]


def p99(times: list[float]) -> float:
    return quantiles(times, n=100)[-1]


def print_table(rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows)]

    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip(), flush=True)


def print_costs(subjects: list[Subject]) -> None:
    first = subjects[0]
    ratio = f"x {first.case.name}"
    rows = [["", "CPU us/call", ratio, "calls/s", ratio]]

    for subject in subjects:
        row = [subject.case.name]

        for name, style in (("cpu", ".1f"), ("rate", ".0f")):
            own, base = ([getattr(s, name) for s in each.samples]
                         for each in (subject, first))
            row += [spread(own, style), spread(ratios(own, base), ".2f")]

        rows.append(row)

    print_table(rows)


def print_counts(counts: dict[str, float]) -> None:
    first, base = next(iter(counts.items()))

    print_table([["", "instructions/call", f"x {first}"],
                 *([name, f"{count:.0f}", f"{count / base:.3f}"]
                   for name, count in counts.items())])


def print_verdicts(figures: list[Figure]) -> None:
    rows = [["", "median (least-most)", "target", ""]]

    for figure in figures:
        row = [figure.name, spread(figure.values, figure.style), "", ""]

        if target := figure.target:
            row[2:] = (f"{target.relation} {target.bound:g}",
                       "met" if target.is_met_by(median(figure.values))
                       else "missed")

        rows.append(row)

    print_table(rows)
