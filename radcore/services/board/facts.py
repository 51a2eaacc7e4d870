"""What goes on record with a decision."""

from dataclasses import replace

from radcore.domain.board import Reason, RiskShown
from radcore.predict.assess import Assessment
from radcore.predict.statements import IN_TRAINING_SET, against_threshold, group_text, optimism
from radcore.schemas.model import role_title

_REASONS = 4


def risk_shown(review: Assessment, threshold: float | None) -> RiskShown:
    """What a slide shows of an assessment, as a decision keeps it."""
    risk, binary = review.risk, len(review.classes) == 2
    shown = RiskShown(
        *review.identity, review.event, None, synthetic=bool(review.stamp), threshold=threshold if binary else None
    )
    shown = replace(shown, values=review.variables, warnings=review.findings, masks=review.masks)
    shown = replace(shown, timing=review.model.outcome.timing, curve=review.curve)
    if risk is None:
        return shown
    caveats = [against_threshold(risk, threshold)] if binary and threshold else []
    caveats += filter(None, [group_text(review), review.card.condition])
    caveats += [f"{IN_TRAINING_SET}. {optimism(review, risk)}"] if review.in_training else []
    classes = () if binary else zip(review.classes, risk.probabilities, strict=True)
    others = [(name, share) for name, share in classes if name != review.event]
    others += [(f"{role_title(role)} model", one.probabilities[risk.focus]) for role, one in review.companions.items()]
    reasons = [Reason(one.label, one.value, one.log_odds) for one in review.explanation.contributions]
    if rest := reasons[_REASONS:]:
        reasons[_REASONS:] = [Reason(f"{len(rest)} more", "", sum(one.log_odds for one in rest))]
    shown = replace(shown, risk=risk.value, interval=risk.interval, other_risks=tuple(others))
    reference = review.explanation.reference.statement
    return replace(shown, caveats=tuple(caveats), reasons=tuple(reasons), reference=reference)
