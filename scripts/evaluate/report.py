"""Adds up the results of a set's rows, and prints them.

A result's `counts` has a part and a whole for each figure. It is shown as a mean if its name says "for each".
"""

from collections.abc import Sequence
from statistics import mean

from scripts.evaluate.data import Row


def totals(results: Sequence[Row]) -> dict[str, tuple[int, int]]:
    sums: dict[str, tuple[int, int]] = {}
    for result in results:
        for name, (part, whole) in result["counts"].items():
            parts, wholes = sums.get(name, (0, 0))
            sums[name] = parts + part, wholes + whole
    return sums


def errors_of(result: Row) -> list[str]:
    """Return why a row could not be scored, and why any of its dreams did not finish."""
    dreams = [*result["dreams"], result.get("second_dream", {})]
    return [one["error"] for one in (result, *dreams) if one.get("error")]


def show(name: str, results: Sequence[Row]) -> None:
    print(f"\n{name}: {len(results)} rows")
    for figure, (part, whole) in sorted(totals(results).items()):
        if whole and "for each" in figure:
            print(f"  {figure:<56}{part / whole:>6.2f}  {part} in {whole}")
        elif whole:
            print(f"  {figure:<56}{part / whole:>6.0%}  {part} of {whole}")
    dreams = [dream for result in results for dream in result["dreams"]]
    if held := sum(bool(dream.get("held_because")) for dream in dreams):
        print(f"  {'dreams held, and approved for scoring':<56}{held / len(dreams):>6.0%}  {held} of {len(dreams)}")
    if any(dream["usage"]["requests"] for dream in dreams):
        for unit in ("requests", "input_tokens", "output_tokens", "seconds"):
            used = [dream["usage"][unit] for dream in dreams]
            print(f"  {unit.replace('_', ' ') + ' for each dream':<53}{mean(used):>9,.1f}  at most {max(used):,.0f}")
    for remark in sorted({result["remark"] for result in results if "remark" in result}):
        print(f"  {remark}")
    for result in results:
        for problem in (*result.get("faults", []), *(f"ERROR: {error}" for error in errors_of(result))):
            print(f"    {result['id'] or 'line ' + str(result['line'])}: {problem}")
