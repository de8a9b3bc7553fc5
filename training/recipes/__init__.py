"""The models that `edge-ocr train` knows."""

from collections.abc import Sequence

from edge_ocr.errors import EdgeOcrError
from training.recipes.base import Recipe
from training.recipes.detector import DetectorRecipe
from training.recipes.published import COMPARED, PAPER_SIZED
from training.recipes.readers import RegisterRecipe, TextRecipe

BUILTIN_RECIPES = DetectorRecipe(), RegisterRecipe(), TextRecipe()
RECIPES: dict[str, Recipe] = {recipe.name: recipe for recipe in (*BUILTIN_RECIPES, *COMPARED, *PAPER_SIZED)}
ALL_COMPARED = "compared"


def recipes_named(names: Sequence[str]) -> list[Recipe]:
    if list(names) == [ALL_COMPARED]:
        return list(COMPARED)
    for name in names:
        if name not in RECIPES:
            raise EdgeOcrError(f"there is no recipe {name!r}; choose from {', '.join(RECIPES)}")
    return [RECIPES[name] for name in dict.fromkeys(names)]
