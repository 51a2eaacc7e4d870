"""A run's validated figures and curves, in the aggregate form that a model file may hold."""

from dataclasses import replace

import numpy as np

from radcore.domain.predictions import Predictions
from radcore.schemas.model import Curves, Performance
from radcore.schemas.run import TrainingRun
from radcore.stats.decision import THRESHOLDS
from radcore.stats.evaluation import evaluate_predictions


def with_performance(run: TrainingRun) -> TrainingRun:
    curves = {
        role: performance(run.predictions(role), run.scheme, figures.auc, figures.auc_ci).model_copy(
            update={"c_index": figures.c_index, "c_index_ci": figures.c_index_ci}
        )
        for role, figures in run.compared.items()
    }
    return run.model_copy(update={"model": run.model.model_copy(update={"performance": curves})})


def performance(predictions: Predictions, scheme: str, auc: float, auc_ci: tuple[float, float]) -> Performance:
    """The curves for the model file, read at fixed risks so that no patient's own risk shows."""
    curves = []
    # The file keeps no bands, so rows can count as patients, whose bootstrap is far quicker.
    rows = replace(predictions, patients=np.arange(len(predictions.labels)).astype(np.str_))
    for judged in evaluate_predictions(rows).classes:
        risks, smooth = predictions.probabilities[:, judged.label], judged.calibration.curve
        # The true positives follow from the net benefit, which allows for any censoring.
        called, observed = (risks >= THRESHOLDS[:, None]).mean(axis=1), judged.calibration.observed
        found = judged.decisions.net_benefit.y * (1 - THRESHOLDS) + called * THRESHOLDS
        predicted = THRESHOLDS[(risks.min() <= THRESHOLDS) & (risks.max() >= THRESHOLDS)]
        curves.append(
            Curves(
                event=judged.name,
                thresholds=THRESHOLDS,
                sensitivity=(found / observed).round(14).clip(0, 1),
                specificity=(1 - (called - found) / (1 - observed)).round(14).clip(0, 1),
                net_benefit=judged.decisions.net_benefit.y,
                treat_all=judged.decisions.treat_all,
                predicted=predicted,
                observed=np.interp(predicted, smooth.x, smooth.y),
            )
        )
    return Performance(
        kind=predictions.kind, scheme=scheme, auc=auc, auc_ci=auc_ci, curves=tuple(curves), horizon=predictions.horizon
    )
