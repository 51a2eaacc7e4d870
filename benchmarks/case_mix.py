"""How often adaptation stops: it should not for another scanner, and should for other patients."""

import numpy as np
import pandas as pd

from benchmarks.timing import print_table
from radcore.domain.findings import Refusal
from radcore.modelling.adaptation import adapt_to_centre
from radcore.schemas.recipe import load_recipe
from radcore.services.training.in_table import train_dataset
from radcore.tables.dataset import build_dataset

SIZES = (100, 40), (100, 100), (300, 100), (300, 300)
MODELS, CENTRES_EACH = 10, 10
# How far the new centre's patients lie from the training cohort's, in SDs of age, log volume and aggressiveness.
CENTRES = {
    "The scanner alone": (0, 0, 0),
    "Older by 0.5 SD": (0.5, 0, 0),
    "Larger by 0.5 SD": (0, 0.5, 0),
    "Larger by 1 SD": (0, 1, 0),
    "More aggressive: events 33% to 56%": (0, 0, 1),
}


def patients(count: int, random: np.random.Generator, shifts: tuple[float, ...] = (0, 0, 0)) -> pd.DataFrame:
    age, size, aggression = (random.normal(size=(count, 3)) + shifts).T
    textures = 0.7 * aggression[:, None] + 0.3 * (size + age)[:, None] + random.normal(size=(count, 20))
    events = random.random(count) < 1 / (1 + np.exp(1 - 1.4 * aggression - 0.3 * size))
    table = pd.DataFrame(textures).add_prefix("original_glcm_Texture")
    clinical = {"age": (60 + 9 * age).round(), "sex": random.choice(["F", "M"], count), "event": events.astype(int)}
    return table.assign(original_shape_MeshVolume=np.exp(8 + size), **clinical)


def on_other_scanner(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(**{name: 1.5 * table[name] + 2 for name in table.filter(like="Texture")})


def main() -> None:
    random, recipe = np.random.default_rng(0), load_recipe().validated_by(folds=2, repeats=1, refits=0)
    stops = np.zeros((len(CENTRES), len(SIZES)))
    for column, (trained, new) in enumerate(SIZES):
        for _ in range(MODELS):
            training, _ = build_dataset(patients(trained, random), "event", clinical=["age", "sex"])
            model = train_dataset(training, recipe, jobs=1).model
            for row, shifts in enumerate(CENTRES.values()):
                for _ in range(CENTRES_EACH):
                    table = on_other_scanner(patients(new, random, shifts))
                    try:
                        adapt_to_centre(model, build_dataset(table, "event", clinical=["age", "sex"])[0])
                    except Refusal as refusal:
                        stops[row, column] += refusal.finding.code == "other-case-mix"
    header = ["Stopped", *(f"{trained} trained, {new} new" for trained, new in SIZES)]
    shares = stops / (MODELS * CENTRES_EACH)
    print_table(header, ([name, *(f"{share:.0%}" for share in row)] for name, row in zip(CENTRES, shares, strict=True)))


if __name__ == "__main__":
    main()
