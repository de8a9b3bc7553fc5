"""What each paper claims and what the product requires, beside what was measured."""

from collections.abc import Iterator, Mapping

from comparison.estimates import Estimate
from comparison.trials import ALL, HARMS, LEXICON, TRIGRAM, UNHARMED, Trial

Trials = Mapping[str, Trial]
"""By recipe name, with `searching(...)` for a guided one."""

_LEAST_IC13_PERCENT, _LEAST_LEAD_UNDER_DAMAGE = 50, 10
_HEAVY = "Damage 3"
_SRC_GAN_CLAIM = 10.68


def searching(name: str, search: str) -> str:
    return f"{name}, {search}"


def claims(trials: Trials) -> Iterator[tuple[str, str, str, str]]:
    """The paper, its claim, the measured difference and the verdict."""

    def lead(first: str, second: str, where: str = ALL, figure: str = "words") -> Estimate:
        ahead, behind = (getattr(trials[name], figure)(where) for name in (first, second))
        difference: Estimate = ahead - behind
        return difference

    def row(claim: str, measured: Estimate, claimed: float | None = None) -> tuple[str, str, str, str]:
        return paper, claim, measured.as_difference(), measured.verdict(claimed)

    paper = "AA-CRNN"
    yield row("More characters right than CRNN", lead("aa-crnn", "crnn", figure="characters"))
    yield row("A lower edit distance than CRNN, by", lead("crnn", "aa-crnn", figure="distance"))
    yield row(
        "Our ablation: the kernels alone help (characters)", lead("a-crnn", "crnn", figure="characters")
    )
    yield row(
        "Our ablation: attention adds to them (characters)", lead("aa-crnn", "a-crnn", figure="characters")
    )

    paper = "Attention"
    with_trigram, with_lexicon = searching("attention", TRIGRAM), searching("attention", LEXICON)
    attention = lead("attention", "no-attention", figure="characters")
    trigram = lead(with_trigram, "attention", figure="characters")
    lexicon = lead(with_lexicon, with_trigram, figure="characters")
    yield row("Attention helps (characters)", attention)
    yield row("The trigram helps (characters)", trigram)
    yield row("The lexicon helps (characters)", lexicon)
    yield row("Attention helps more than the trigram", attention - trigram)
    yield row("The trigram helps more than the lexicon", trigram - lexicon)

    paper = "STN + Res-CRNN"
    for name, gains in (
        ("res-crnn", {"SVT": 1.4, "IIIT5K": 2.1, "IC13": 0.0}),
        ("stn-res-crnn", {"SVT": 3.8, "IIIT5K": 10.0, "IC13": 1.3}),
    ):
        for where, gain in gains.items():
            size = f"{gain:+.1f} over" if gain else "level with"
            yield row(f"`{name}` is {size} CRNN on {where}", lead(name, "crnn", where), gain)
    yield row("The STN adds to Res-CRNN", lead("stn-res-crnn", "res-crnn"))
    yield row("Our ablation: so it does at tilt 3", lead("stn-res-crnn", "res-crnn", "Tilt 3"))

    paper = "SRC-GAN"
    heavy = lead("src-gan", "crnn", _HEAVY)
    yield row(f"{_SRC_GAN_CLAIM:+.1f} or more over CRNN, at damage 3", heavy, _SRC_GAN_CLAIM)
    yield row("The lead grows from damage 1 to 3", heavy - lead("src-gan", "crnn", "Damage 1"))
    yield row("Joint beats two-stage, at damage 3", lead("src-gan", "two-stage", _HEAVY))
    paper = "Our control"
    yield row("SRC-GAN beats `crnn-damaged`, at damage 3", lead("src-gan", "crnn-damaged", _HEAVY))


def requirements(trials: Trials) -> Iterator[tuple[str, str, bool]]:
    """What must hold, the figure that comes closest to failing it, and whether it is met."""
    on_ic13 = sorted((trial.words("IC13").value, name) for name, trial in trials.items())
    short = [pair for pair in on_ic13 if pair[0] < _LEAST_IC13_PERCENT]
    yield (
        f"Every model reads {_LEAST_IC13_PERCENT}% of IC13",
        ", ".join(f"`{name}` {percent:.1f}%" for percent, name in short or on_ic13[:1]),
        not short,
    )
    restoring, plain = trials["src-gan"], trials["crnn"]
    lead = restoring.words(_HEAVY) - plain.words(_HEAVY)
    yield (
        f"SRC-GAN leads CRNN by {_LEAST_LEAD_UNDER_DAMAGE} points at damage 3",
        lead.as_difference(),
        lead.value >= _LEAST_LEAD_UNDER_DAMAGE,
    )
    rises = {
        where: restoring.wrong_among_accepted(where) - plain.wrong_among_accepted(where)
        for where in (UNHARMED, *HARMS)
    }
    where = max(rises, key=lambda where: rises[where].value)
    yield (
        "SRC-GAN has no more wrong among accepted than CRNN, in any condition",
        f"{rises[where].as_difference()}, {where.lower()}",
        rises[where].value <= 0,
    )
