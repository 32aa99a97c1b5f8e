"""From answered rows to one overall score per rating, on 0-100."""

from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from annotate_app.evidence import Evidence
from annotate_app.protocol import OVERALL
from annotate_app.records import CANT_TELL, NOT_APPLICABLE, NOT_SCORED, SCORED
from annotate_app.stats.estimate import Floats, Ints, group_moments, ratio

MAX_COMPONENTS = 20  # broken down, when no protocol names them


def ints(frame: pd.DataFrame, column: str) -> Ints:
    return frame[column].to_numpy(dtype=np.intp)


def floats(frame: pd.DataFrame, column: str) -> Floats:
    return frame[column].to_numpy(dtype=float)


def group_ids(frame: pd.DataFrame, *columns: str) -> Ints:
    """A number for each combination, counted in order of first appearance."""
    return np.asarray(frame.groupby(list(columns), sort=False).ngroup(), dtype=np.intp)


class Scores:
    """`ratings` has one line per rater or judge, image and block; `rows` has their answers.

    A measure is an array with one value per rating: the overall score, or one component's.
    """

    def __init__(self, evidence: Evidence) -> None:
        self.evidence, self.protocol = evidence, evidence.protocol
        self.systems = list(evidence.systems)
        rows = evidence.rows[evidence.rows["flag"] == ""].reset_index(drop=True)
        prompt, prompts = pd.factorize(rows["prompt_id"], sort=True)
        self.prompts: list[str] = list(prompts)
        rows = rows.assign(
            prompt=prompt,
            column=pd.Index(self.systems).get_indexer(pd.Index(rows["system"])),
            human=rows["kind"] == "human",
            copy=rows["same_as"] != "",
            points=self._points(rows),
        )
        rows["image"] = group_ids(rows, "prompt", "column", "sample")
        rows["who"] = group_ids(rows, "human", "rater")
        rows["rating"] = group_ids(rows, "who", "image", "block")
        self.rows = rows
        self.ratings = rows.drop_duplicates("rating").reset_index(drop=True)
        self.ratings["overall"] = self.overall(rows).round(9)
        judged = self.ratings[~self.ratings["human"]].drop_duplicates("rater")
        # Each judge, and whether it has a fixed scale.
        self.judges: dict[str, bool] = dict(
            zip(judged["rater"], judged["scale_low"].notna(), strict=True)
        )

    def _points(self, rows: pd.DataFrame) -> "pd.Series[float]":
        """A judge with no fixed scale keeps its own units."""
        low, high = rows["scale_low"], rows["scale_high"]
        points = (100 * (rows["score"] - low) / (high - low)).fillna(rows["score"])
        for name, part in self.protocol.components.items() if self.protocol else ():
            if self.protocol and part.if_not_applicable is not None:
                scale = self.protocol.scale
                absent = (rows["component"] == name) & (rows["state"] == NOT_APPLICABLE)
                points[absent] = (
                    100 * (part.if_not_applicable - scale.low) / (scale.high - scale.low)
                )
        return points

    def _mean_per_rating(self, rows: pd.DataFrame) -> Floats:
        return group_moments(ints(rows, "rating"), floats(rows, "points"), len(self.ratings))[1]

    def overall(self, rows: pd.DataFrame, weights: dict[str, float] | None = None) -> Floats:
        """The weighted mean of the components that apply, unless the image was scored whole."""
        whole = rows["component"] == OVERALL
        parts = rows[~whole].groupby(["rating", "component"], as_index=False)[["points"]].mean()
        parts = parts.dropna()
        if self.protocol and weights is None:
            weights = {name: part.weight for name, part in self.protocol.components.items()}
        weight: Floats = np.ones(len(parts))
        if weights is not None:
            weight = np.asarray(parts["component"].map(weights).fillna(0), dtype=float)
        rating, size = ints(parts, "rating"), len(self.ratings)
        formula = ratio(
            np.bincount(rating, weight * floats(parts, "points"), size),
            np.bincount(rating, weight, size),
        )
        direct = self._mean_per_rating(rows[whole])
        return np.where(np.isnan(direct), formula, direct)

    @cached_property
    def components(self) -> dict[str, Floats]:
        """Each component's measure. There are none where every image was only scored whole."""
        rows = self.rows.loc[self.rows["points"].notna(), ["component", "rating", "points"]]
        found = {str(name): part for name, part in rows.groupby("component", sort=False)}
        largest = sorted(found, key=lambda name: -len(found[name]))[:MAX_COMPONENTS]
        names = self.protocol.components if self.protocol else sorted(largest)
        return {
            name: self._mean_per_rating(found[name]).round(9)
            for name in names
            if name in found and name != OVERALL
        }

    @cached_property
    def without_unsure_rows(self) -> Floats | None:
        """The overall score, for judges too, on the rows that every rater of the image could tell."""
        rows = self.rows
        unsure = (rows["human"] & (rows["state"] == CANT_TELL)).to_numpy()
        if not unsure.any():
            return None
        cell = group_ids(rows, "image", "criterion")
        return self.overall(rows[~np.isin(cell, cell[unsure])])

    @cached_property
    def people(self) -> pd.DataFrame:
        """Each rater's latest rating of each image."""
        return self.ratings[self.ratings["human"]].drop_duplicates(["who", "image"], keep="last")

    @cached_property
    def independent(self) -> pd.DataFrame:
        """`people` without the copies that stand for identical images."""
        own = self.ratings[self.ratings["human"] & ~self.ratings["copy"]]
        return own.drop_duplicates(["who", "image"], keep="last")

    @cached_property
    def answers(self) -> pd.DataFrame:
        """The scored rows of the independent ratings."""
        rows = self.rows
        return rows[rows["rating"].isin(self.independent["rating"]) & (rows["state"] == SCORED)]

    @cached_property
    def images(self) -> pd.DataFrame:
        """One line per image, indexed by its number."""
        return self.ratings.drop_duplicates("image").set_index("image").sort_index()

    @cached_property
    def _by_judge(self) -> dict[str, pd.DataFrame]:
        judged = self.ratings[~self.ratings["human"]]
        return {str(name): own for name, own in judged.groupby("rater")}

    def by_judge(self, name: str) -> pd.DataFrame:
        return self._by_judge[name]

    def unshared_components(self, judge: str) -> list[str]:
        """Weighted components that one side scores on most images, and the other was not asked.

        "Not applicable" and "can't tell" are answers to the same question, so they count as asked.
        """
        sides = self.by_judge(judge), self.independent
        both = ~np.isnan(self.per_image(sides[0]) + self.per_image(sides[1]))
        shares = {
            name: [float((~np.isnan(self.per_image(side, measure)[both])).mean()) for side in sides]
            for name, measure in self.components.items()
            if both.any() and (not self.protocol or self.protocol.components[name].weight)
        }
        if not all(any(side) for side in zip(*shares.values(), strict=True)):
            return []  # one side scored the images whole
        lopsided = [name for name, pair in shares.items() if min(pair) == 0 and max(pair) > 0.5]
        return [
            name
            for name in lopsided
            if not self._was_answered(name, sides[shares[name].index(0)], both)
        ]

    def _was_answered(self, component: str, ratings: pd.DataFrame, on: NDArray[np.bool_]) -> bool:
        rows = self.rows[(self.rows["component"] == component) & (self.rows["state"] != NOT_SCORED)]
        return bool((rows["rating"].isin(ratings["rating"]) & on[ints(rows, "image")]).any())

    def per_image(self, ratings: pd.DataFrame, measure: Floats | None = None) -> Floats:
        """The mean of some ratings for each image, by default of their overall score."""
        values = floats(ratings, "overall") if measure is None else measure[ints(ratings, "rating")]
        return group_moments(ints(ratings, "image"), values, len(self.images))[1]

    def matrix(self, per_image: Floats) -> Floats:
        """Prompt x system, with a prompt's several samples averaged."""
        shape = len(self.prompts), len(self.systems)
        cell = ints(self.images, "prompt") * shape[1] + ints(self.images, "column")
        return group_moments(cell, per_image, shape[0] * shape[1])[1].reshape(shape)
