"""What stands between a verdict and its being believed, as typed facts with no words.

An `Obstacle` says that a rule may not have been measured, and keeps it from passing. A `Remark`
goes with a verdict that is right as it stands. Input that is misread is neither: it is refused.

Programs read each `kind` in the JSON, and packs store the fields of a `Symptom`, so neither is
ever renamed.
"""

from typing import ClassVar, Literal, NamedTuple

from msgspec import Struct

from fairpolicy.language.names import match_key

Names = tuple[str, ...]
# A model that is right nine times in ten is right for so many people once in 200 samples.
TOO_MANY_TO_BE_RIGHT = 50


class Doubt(Struct, frozen=True, tag_field="kind"):
    """Its fields are its facts."""

    # A result lists it among its `cautions`, unless it has a place of its own there.
    is_caution: ClassVar[bool] = True

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)


class Remark(Doubt, frozen=True):
    pass


class Place(NamedTuple):
    rule: str
    grouping: Names
    stratum: tuple[tuple[str, str], ...]

    @staticmethod
    def of(rule: str, grouping: Names, stratum: dict[str, str]) -> "Place":
        return Place(rule, grouping, tuple(stratum.items()))


class PassesByWeights(Remark, frozen=True, tag="passes_by_weights"):
    places: tuple[Place, ...]


class AllWaived(Remark, frozen=True, tag="all_waived"):
    pass


class Obstacle(Doubt, frozen=True):
    pass


# Who was measured.


class Loss(NamedTuple):
    """The `rows` that were lost, `of` all. `names` are a group's, or for "ignored" a grouping's."""

    whose: Literal["all", "group", "unknown", "ignored"]
    rows: float  # not whole, where groups are estimated
    of: float
    names: Names = ()
    stratum: tuple[tuple[str, str], ...] = ()


class UnknownRows(Obstacle, frozen=True, tag="unknown_rows"):
    """`cap` is None without `ignore unknown`. Blanks in the `controls` count too."""

    is_caution: ClassVar[bool] = False
    rows: int
    of: int
    cap: float | None
    controls: Names = ()


class ExpectedAbsent(Obstacle, frozen=True, tag="expected_absent"):
    is_caution: ClassVar[bool] = False
    attribute: str
    values: Names


class ExcludedPastCap(Obstacle, frozen=True, tag="excluded_past_cap"):
    is_caution: ClassVar[bool] = False
    condition: str
    cap: float
    losses: tuple[Loss, ...]


class GroupDropped(Obstacle, frozen=True, tag="group_dropped"):
    """The groups lost more than the `cap`, or without one all their rows."""

    grouping: Names
    losses: tuple[Loss, ...]
    cap: float | None = None


class ThinPeriod(Obstacle, frozen=True, tag="thin_period"):
    period: str
    unit: str
    rows: int
    usual: float


class UnmonitoredRule(Obstacle, frozen=True, tag="unmonitored_rule"):
    """These required rules cannot be monitored, and a check of the span does not pass them."""

    rules: Names


# What the groups are.


class EmptyBand(Obstacle, frozen=True, tag="empty_band"):
    attribute: str
    bands: Names


class NoAnswerGroup(Obstacle, frozen=True, tag="no_answer_group"):
    attribute: str
    values: Names


class SimilarGroups(Obstacle, frozen=True, tag="similar_groups"):
    attribute: str
    spellings: tuple[Names, ...]


class IdentifierGroup(Obstacle, frozen=True, tag="identifier_group"):
    attribute: str
    values: int
    people: int


class AttributeNotJudged(Obstacle, frozen=True, tag="attribute_not_judged"):
    attributes: Names


# What the evidence can bear.


class UnevenWeights(Obstacle, frozen=True, tag="uneven_weights"):
    """`sizes` has each group with its effective size and its size, the most uneven first."""

    grouping: Names
    sizes: tuple[tuple[Names, float, float], ...]


class ClustersOfOne(Obstacle, frozen=True, tag="clusters_of_one"):
    column: str


class RunsShareLuck(Obstacle, frozen=True, tag="runs_share_luck"):
    """`flips` is below 0 beyond chance, so the runs of different groups are not independent."""

    column: str


class ControlDecides(Obstacle, frozen=True, tag="control_decides"):
    controls: Names
    metric: str


class SmallStrata(Obstacle, frozen=True, tag="small_strata"):
    rule: str
    grouping: Names
    strata: int


class NoEvents(Obstacle, frozen=True, tag="no_events"):
    """The condition of a policy's own share holds of no row, or if `everywhere` of all."""

    metric: str
    everywhere: bool


class ValuesOnTrust(Obstacle, frozen=True, tag="values_on_trust"):
    """A frame states these metrics with no counts behind them. Only a board asks for more."""

    metrics: Names


# What the columns hold.


class Read(NamedTuple):
    """What a rule reads on one grouping."""

    roles: set[str]
    metrics: set[str]
    attributes: frozenset[str]  # by their match keys


class Symptom(Obstacle, frozen=True):
    """A sign that a column is not what it was taken for."""

    def touches(self, read: Read) -> bool:
        """Whether it bears on a rule that reads so much."""
        return True


class OneDecision(Symptom, frozen=True, tag="one_decision"):
    """`who` is selected, if that is known. `is_stated` says that only a frame's rates show it."""

    role: Literal["y_pred", "y_baseline"]
    who: Literal["nobody", "everybody"] | None = None
    is_stated: bool = False
    cutoff: float | str | None = None

    def touches(self, read: Read) -> bool:
        return self.role in read.roles


class OneScore(Symptom, frozen=True, tag="one_score"):
    def touches(self, read: Read) -> bool:
        return "y_score" in read.roles


class DecisionsAreOutcomes(Symptom, frozen=True, tag="decisions_are_outcomes"):
    role: Literal["y_pred", "y_score"]
    how: Literal["one column", "equal", "opposite"]
    people: int

    def touches(self, read: Read) -> bool:
        return self.role in read.roles


class BaselineIsModel(Symptom, frozen=True, tag="baseline_is_model"):
    column: str
    people: int

    def touches(self, read: Read) -> bool:
        return "y_baseline" in read.roles


class ScoresReversed(Symptom, frozen=True, tag="scores_reversed"):
    """`decide` says that the decisions are made from these scores."""

    column: str
    correlation: float
    decide: bool

    def touches(self, read: Read) -> bool:
        return "y_score" in read.roles or (self.decide and "y_pred" in read.roles)


class ScoresArePlaces(Symptom, frozen=True, tag="scores_are_places"):
    """`in top` takes the highest numbers of a column that seems to count from the first place."""

    column: str

    def touches(self, read: Read) -> bool:
        return "y_pred" in read.roles


class GroupsNeverCompete(Symptom, frozen=True, tag="groups_never_compete"):
    """In the lists of that `column`, some group of the attribute hardly ever meets another."""

    column: str
    attribute: str

    def touches(self, read: Read) -> bool:
        return "y_pred" in read.roles and match_key(self.attribute) in read.attributes


class OneValue(Symptom, frozen=True, tag="one_value"):
    """A policy's own mean or ratio has the same value in every row."""

    metric: str

    def touches(self, read: Read) -> bool:
        return self.metric in read.metrics


class SimilarValues(Symptom, frozen=True, tag="similar_values"):
    """The condition of a policy's own metric has a word `listed`, and not the `others` like it."""

    metric: str
    listed: str
    others: Names

    def touches(self, read: Read) -> bool:
        return self.metric in read.metrics


class ZeroWeights(Symptom, frozen=True, tag="zero_weights"):
    """Such rows are dropped, so the cap on unknown rows decides what they mean for a rule."""

    rows: int

    def touches(self, read: Read) -> bool:
        return False


class CallersWeights(Symptom, frozen=True, tag="callers_weights"):
    """Stored sums come before a board with weights that the policy does not state."""


class Recorded(Symptom, frozen=True, tag="recorded"):
    """A symptom of which a pack keeps only the kind and the sentence."""

    stored_kind: str
    text: str

    @property
    def kind(self) -> str:
        return self.stored_kind


# These symptoms show in a table's rows and not in its sums, so the cells carry them.
RowSymptom = (
    DecisionsAreOutcomes
    | BaselineIsModel
    | ScoresReversed
    | ScoresArePlaces
    | GroupsNeverCompete
    | OneValue
    | SimilarValues
    | ZeroWeights
    | CallersWeights
    | Recorded
)
