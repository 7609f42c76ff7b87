"""Write the tables that the manual's examples use into the folder `data`.

Every table is synthetic, and the same on each run.
"""

from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit

Tables = dict[str, pl.DataFrame]

SHOPS = ["Ayr", "Bath", "Cork", "Derby", "Ely", "Frome", "Goole", "Hull", "Ilkley", "Jarrow"]
REGIONS = ["north", "south", "east", "west"]


def sales(rng: np.random.Generator) -> Tables:
    """Two years of daily sales in ten shops, and the month that follows."""
    days = pl.date_range(date(2023, 6, 1), date(2025, 6, 30), eager=True).to_frame("date")
    shops = pl.DataFrame({"shop": SHOPS, "size": rng.uniform(300, 2000, len(SHOPS))})
    rows = days.with_row_index("day").join(shops, how="cross", maintain_order="left_right")
    day = rows["day"].to_numpy()
    promotion = rng.random(rows.height) < 0.15
    weekday = np.array([0.9, 0.85, 0.9, 1.0, 1.2, 1.4, 0.75])[rows["date"].dt.weekday() - 1]
    season = 1 + 0.2 * np.cos(2 * np.pi * (day - 200) / 365)
    mean = rows["size"].to_numpy() * weekday * season * (1 + day / 4000) * (1 + 0.3 * promotion)
    amount = (mean * rng.lognormal(0, 0.08, rows.height)).round()
    table = rows.select("date", "shop", promotion=promotion, sales=amount.astype(int))
    in_june = pl.col("date") >= date(2025, 6, 1)
    return {
        "sales": table.filter(~in_june),
        "june_plan": table.filter(in_june).drop("sales"),
        "june_sales": table.filter(in_june),
    }


def policies(rng: np.random.Generator, count: int = 10_000) -> Tables:
    """Motor policies with their claims, and new drivers who want a price for one year."""
    age = rng.integers(18, 80, count)
    value = rng.lognormal(9.5, 0.5, count).round(-2)
    area = rng.choice(["city", "town", "country"], count)
    years = rng.uniform(0.1, 1, count).round(2)
    rate = 0.15 * (1 + 3 * np.exp((18 - age) / 8)) * np.where(area == "city", 1.8, 1)
    claims = rng.poisson(rate * years)
    table = pl.DataFrame(
        {
            "policy": [f"P{number:05}" for number in range(count)],
            "driver_age": age,
            "car_value": value.astype(int),
            "area": area,
            "years": years,
            "claims": claims,
            "cost": rng.gamma(2 * claims, value / 20).round(2),
        }
    )
    quotes = table.tail(20).drop("claims", "cost").with_columns(years=1)
    return {"policies": table.head(-20), "quotes": quotes}


def loans(rng: np.random.Generator, count: int = 3000) -> Tables:
    """Loans that were repaid or not, and new applications."""
    income = rng.lognormal(10.6, 0.4, count).round(-2)
    debt = rng.beta(2, 5, count).round(2)
    late = rng.poisson(0.6, count)
    purpose = rng.choice(["car", "home", "business", "other"], count)
    risk = -4.2 - 1.5 * np.log(income / 40_000) + 4 * debt + 0.7 * late + (purpose == "business")
    table = pl.DataFrame(
        {
            "income": income.astype(int),
            "debt_ratio": debt,
            "late_payments": late,
            "purpose": purpose,
            "defaulted": np.where(rng.random(count) < expit(risk), "yes", "no"),
        }
    )
    return {"loans": table.head(-20), "applications": table.tail(20).drop("defaulted")}


def months(rng: np.random.Generator, count: int = 1500) -> Tables:
    """Four months of subscriptions. From March, fees are higher and high fees drive people away."""
    tables = {}
    for month, rise in {"january": 0, "february": 0, "march": 15, "april": 15}.items():
        tenure = rng.integers(1, 60, count)
        fee = (rng.uniform(20, 60, count) + rise).round(2)
        calls = rng.poisson(1.2, count)
        risk = -1 - 0.05 * tenure + 0.6 * calls + 0.008 * rise * (fee - 50)
        table = pl.DataFrame(
            {
                "case": [f"{month[:3]}-{number}" for number in range(count)],
                "tenure": tenure,
                "monthly_fee": fee,
                "support_calls": calls,
                "cancelled": np.where(rng.random(count) < expit(risk), "yes", "no"),
            }
        )
        if month == "january":
            tables[month] = table
        else:
            tables[month] = table.drop("cancelled")
            tables[f"{month}_outcomes"] = table.select("case", "cancelled")
    return tables


def houses(rng: np.random.Generator, count: int = 400) -> Tables:
    """House prices in thousands, with the estimates of two other models."""
    size = rng.uniform(40, 200, count).round()
    age = rng.integers(0, 100, count)
    region = rng.choice(REGIONS, count)
    worth = 60 + 2 * size * np.where(region == "south", 1.4, 1) - 0.5 * age
    price = worth * rng.lognormal(0, 0.1, count)
    table = pl.DataFrame(
        {
            "size": size,
            "age": age,
            "region": region,
            "model_a": (worth + rng.normal(0, 30, count)).round(),
            "model_b": (worth + rng.normal(0, 40, count)).round(),
            "price": price.round(),
        }
    )
    return {"houses": table}


def main(folder: Path = Path("data")) -> None:
    folder.mkdir(exist_ok=True)
    for make in (sales, policies, loans, months, houses):
        for name, table in make(np.random.default_rng(0)).items():
            table.write_csv(folder / f"{name}.csv")
            print(f"{folder / name}.csv: {table.height:,} rows")


if __name__ == "__main__":
    main()
