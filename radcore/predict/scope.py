"""What a model holds for: the possible range of each input, and the classes that it learnt from."""

from dataclasses import replace

from radcore.domain.columns import measures_size
from radcore.domain.possible import is_size_or_count
from radcore.schemas.model import Input, Model
from radcore.schemas.recipe import builtin_recipes, load_recipe


def with_possible_ranges(model: Model) -> Model:
    """Gives a minimum of 0 to each size and count that was never negative, and to what has its root or log taken."""
    transformed = {term.input for term in model.predictor.regression.terms if term.transform != "linear"}

    def bounded(entry: Input) -> Input:
        if entry.span is None or entry.span[0] < 0 or entry.variable.minimum is not None:
            return entry
        is_amount = is_size_or_count(entry.variable) if entry.kind == "clinical" else measures_size(entry.name)
        if not (is_amount or entry.name in transformed):
            return entry
        return entry.model_copy(update={"variable": replace(entry.variable, minimum=0.0)})

    return model.model_copy(update={"inputs": tuple(map(bounded, model.inputs))})


def with_inferred_scope(model: Model) -> Model:
    """For a file of format 1, which records neither. A shipped recipe's name tells which classes it kept."""
    grouping = load_recipe(model.origin.recipe).grouping if model.origin.recipe in builtin_recipes() else None
    condition = ""
    if grouping and grouping.among and model.outcome.classes == (grouping.other_name, grouping.event_name):
        condition = grouping.condition(grouping.among)
    is_bare_class = model.card.event == model.outcome.classes[1]  # which gave "Risk of 0"
    event = model.outcome.event if is_bare_class else model.card.event
    card = model.card.model_copy(update={"condition": condition, "event": event})
    return with_possible_ranges(model.model_copy(update={"card": card}))
