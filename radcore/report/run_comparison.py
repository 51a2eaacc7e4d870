"""Two training runs side by side: their curves, a paired test, and the steps that differ."""

from collections import Counter
from collections.abc import Sequence

from radcore.domain.names import counted, listed
from radcore.figures import performance as charts
from radcore.figures.focus import Focus
from radcore.figures.numbers import with_interval
from radcore.modelling.comparison import compare_runs, rows_of
from radcore.report.document import Block, Columns, Paragraph, TextTable
from radcore.report.incidence import by_horizons
from radcore.report.results import Results
from radcore.report.sections import differences_table
from radcore.schemas.model import role_title
from radcore.schemas.run import TrainingRun
from radcore.stats.estimates import Estimate

_NOT_USED = "not used"


def comparison_blocks(first: Results, second: Results) -> list[Block]:
    both, steps = (first, second), _steps_table(first, second)
    differing = [steps] if steps.rows else [Paragraph("The two runs took the same steps.", "note")]
    if reason := _why_incomparable(first.run, second.run):
        text = f"{reason} Their figures answer different questions, so there is no test and no shared curve."
        return [Paragraph(text, "warning"), _runs_table(first, second), *differing]
    blocks: list[Block] = [_pairing(first.run, second.run), _runs_table(first, second)]
    if gap := compare_runs(first.run, second.run):
        blocks.append(differences_table([(first.title, second.title, gap)], first))
    else:
        text = "A run made by radcore 0.1 did not record its folds, so there is no paired test. Train it again."
        blocks.append(Paragraph(text, "warning"))
    if not (horizons := _shared_horizons(first.run, second.run)):
        blocks.append(Paragraph("The runs have no horizon in common, so there is no shared curve.", "note"))
    for horizon in horizons:
        evaluations = {one.title: one.at(horizon).evaluation(one.model.main) for one in both}
        for focus in Focus.on_each_class(evaluations):
            curves = Columns([[charts.roc_chart(focus)], [charts.calibration_chart(focus)]])
            blocks += [curves, charts.decision_chart(focus, None)]
    return [*blocks, *differing]


def _shared_horizons(first: TrainingRun, second: TrainingRun) -> Sequence[float | None]:
    """Classes have the one horizon None."""
    ours, theirs = first.model.outcome.timing, second.model.outcome.timing
    return sorted(set(ours.horizons) & set(theirs.horizons)) if ours and theirs else [None]


def _why_incomparable(first: TrainingRun, second: TrainingRun) -> str:
    ours, theirs = first.model.outcome, second.model.outcome
    if _outcome(first) != _outcome(second) or ours.classes != theirs.classes:
        return f"The runs have different outcomes: {_outcome(first)}, and {_outcome(second)}."
    if ours.per_patient != theirs.per_patient:
        return "One run gives a risk for each patient, and the other for each lesion."
    ours_by_row, theirs_by_row = rows_of(first), rows_of(second)
    if changed := {row[0] for row, label in ours_by_row.items() if theirs_by_row.get(row, label) != label}:
        return f"The outcome of {counted(len(changed), 'patient')} differs between the runs."
    return ""


def _pairing(first: TrainingRun, second: TrainingRun) -> Paragraph:
    ours, theirs = set(first.patients), set(second.patients)
    if rows_of(first) == rows_of(second):
        return Paragraph(f"Both runs were judged on the same {counted(len(ours), 'patient')}.", "callout")
    text = (
        f"The runs were judged on different {'lesions' if ours == theirs else 'patients'}: {len(ours):,} and "
        f"{counted(len(theirs), 'patient')}, of whom {len(ours & theirs):,} are in both. Only those are paired, and "
        "a difference may come from the patients and not from the model."
    )
    return Paragraph(text, "warning")


def _outcome(run: TrainingRun) -> str:
    outcome = run.model.outcome
    if not (timing := outcome.timing):
        return f"{outcome.name} ({listed(outcome.classes)})"
    time = f"time to {outcome.name} = {outcome.classes[1]} (from {timing.name}"
    return f"{time}, with {outcome.competing_event} competing)" if timing.competing else f"{time})"


def _runs_table(first: Results, second: Results) -> TextTable:
    def row(results: Results) -> list[str]:
        run = results.run
        area = with_interval(Estimate(run.concordance, *run.compared[run.model.main].concordance_ci), 3)
        area = f"{run.model.outcome.measure} {area}" if measures[1:] else area
        return [results.title, role_title(run.model.main), run.kind.value, f"{len(set(run.patients)):,}", area]

    measures = list(dict.fromkeys(one.model.outcome.measure for one in (first, second)))
    header = ["Run", "Saved model", "Predictions", "Patients", f"Validated {' or '.join(measures)} (95% CI)"]
    return TextTable("The runs", header, [row(first), row(second)], stamp=first.data_stamp)


def _steps_table(first: Results, second: Results) -> TextTable:
    ours, theirs = _steps(first.run), _steps(second.run)
    rows = [[name, ours.get(name, _NOT_USED), theirs.get(name, _NOT_USED)] for name in ours | theirs]
    orders = [name for name in ours if name in theirs], [name for name in theirs if name in ours]
    rows += [["Order", *(", ".join(order) for order in orders)]]
    if len(features := set(first.run.features)) == len(second.run.features) and features != set(second.run.features):
        only = features - set(second.run.features), set(second.run.features) - features
        rows.append(["Features that only it had", *(listed(sorted(names)) for names in only)])
    differing = [row for row in rows if row[1] != row[2]]
    header = ["", first.title, second.title]
    return TextTable("Steps that differ", header, differing, widths=(2, 3, 3), stamp=first.data_stamp)


def _steps(run: TrainingRun) -> dict[str, str]:
    """What the run was given and what it did, by name."""
    model, seen = run.model, Counter[str]()
    steps = {
        "Outcome": _outcome(run),
        "Horizons": by_horizons(model.outcome).strip() or "none",
        "Lesions' risks": model.predictor.lesions.name if model.outcome.per_patient else "one for each lesion",
        "Clinical variables": ", ".join(sorted(run.variables)) or "none",
        "Candidate features": f"{len(run.features):,}",
        "Extraction settings": ", ".join(f"{one.name} ({one.fingerprint})" for one in model.plan.settings.values()),
        "Recipe": run.recipe.title or run.recipe.name,
        "Validated by": run.scheme,
        "Seed": str(run.seed),
    }
    for step in run.recipe.steps:
        seen[title := step.model_config["title"] or step.step] += 1
        options = step.model_dump(mode="json", exclude={"step"})
        written = "; ".join(f"{type(step).model_fields[name].title}: {value}" for name, value in options.items())
        steps[title if seen[title] == 1 else f"{title} ({seen[title]})"] = written or "used"
    return steps
