"""Put a column's numbers on one scale, where only some have a sign or they have several."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl

from ensemble_core.arrays import Floats, Mask
from ensemble_core.tables.values.distinct import Parsed
from ensemble_core.tables.values.numbers import CURRENCY, read_numbers
from ensemble_core.tables.values.text import Spelling

# Two medians within this factor are on one scale. The nearest two scales differ by 60.
NEAR = 5
_SAME_CURRENCY = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "INR": "₹", "BRL": "R$"}
_SAME_CURRENCY |= {"JPY": "¥", "円": "¥", "PLN": "zł", "CAD": "C$", "AUD": "A$", "\uff05": "%"}
_BARE = r"^[-+\d\s.,'eE]*$"


def _signs(texts: pl.Series) -> pl.Series:
    """Return each value's currency or percent sign, or null."""
    signs = texts.str.extract(f"({CURRENCY}|[%\uff05])")
    return signs.str.strip_suffix(".").replace(_SAME_CURRENCY)


def read_scaled(series: pl.Series, spelling: Spelling) -> Parsed:
    """Read a model's column of numbers as its training table was read."""
    parsed = read_numbers(series, spelling)
    if spelling.rescales and series.dtype == pl.String:
        return on_one_scale(series, parsed, spelling)[0]
    return parsed


def on_one_scale(texts: pl.Series, parsed: Parsed, spelling: Spelling) -> tuple[Parsed, list[str]]:
    """Also name the forms that were mixed, if a value stays unclear. That value is invalid."""
    values = parsed.values
    counts = np.isfinite(values) & (values != 0)  # Zero is the same on every scale.
    is_bare = texts.str.contains(_BARE).fill_null(True).to_numpy()
    bare, signed = counts & is_bare, counts & ~is_bare
    if not signed.any():
        return parsed, []
    signs = _signs(texts)
    found = Counter(signs.filter(signed).drop_nulls().to_list()).most_common()
    forms, values = [sign for sign, _ in found], values.copy()
    if len(forms) > 1:
        values[counts & signs.ne_missing(forms[0]).to_numpy()] = math.nan
    elif bare.any() and (spelling.time or forms == ["%"]):
        sizes, known = np.abs(values[bare]), np.abs(values[signed])
        if spelling.time and texts.str.contains(":", literal=True).any():
            # Beside a clock, 930 and 9.30 are no count of minutes or hours.
            factors = _by_median(sizes, known, (1,))
        else:
            factors = _factors(sizes, known, (1, 60, 3_600) if spelling.time else (1, 0.01))
        # Rounding makes 12.3 the very number that 12.3% is.
        scaled = np.array([float(f"{value:.15g}") for value in values[bare] * factors])
        values[bare] = np.where(factors == 1, values[bare], scaled)
        forms = ["times" if spelling.time else "percentages", "plain numbers"]
    unclear = Counter(texts.filter(counts & np.isnan(values)).to_list())
    return Parsed(values, parsed.invalid + unclear), forms if unclear else []


def _factors(sizes: Floats, known: Floats, choices: Sequence[float]) -> Floats:
    """Find the factor that puts each size among the known ones, or NaN if that is unclear."""
    factors = np.array(choices, float)
    fits = _among(factors[:, None] * sizes, known)
    if (fit_all := fits.all(1)).any():
        return np.full(len(sizes), factors[fit_all][0] if fit_all.sum() == 1 else math.nan)
    if (fits.sum(0) == 1).all():
        return factors[fits.argmax(0)]
    usual = _by_median(sizes, known, choices)
    return np.where(fits.any(0) & ~_among(usual * sizes, known), math.nan, usual)


def _among(sizes: Floats, known: Floats) -> Mask:
    return (sizes >= known.min() * (1 - 1e-9)) & (sizes <= known.max() * (1 + 1e-9))


def _by_median(sizes: Floats, known: Floats, choices: Sequence[float]) -> Floats:
    ratio = np.median(sizes) / np.median(known)
    near = (factor for factor in choices if 1 / NEAR < factor * ratio < NEAR)
    return np.full(len(sizes), next(near, math.nan), float)
