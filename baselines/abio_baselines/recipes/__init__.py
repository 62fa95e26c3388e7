"""Fixed scripts with a few knobs, which neither simulate nor fit a model.

A task that one of them solves needs no science. They may follow the arrows of the disclosed wiring,
and compare a reading with the `expected` level that any agent is shown.
"""

from abio_baselines.recipes.answering import Foretell, NameTheCause, NameTheRoutes
from abio_baselines.recipes.blame import SurveyAndBlame
from abio_baselines.recipes.correlation import (
    CorrelateAndForetell,
    CorrelateAndSteer,
    CorrelateToCause,
)
from abio_baselines.recipes.pulses import FollowToEdges, FollowToPath
from abio_baselines.recipes.recipe import Recipe
from abio_baselines.recipes.sharing import ShareTheBlame
from abio_baselines.recipes.steering import Climb, ScreenAndSteer
from abio_baselines.recipes.trimming import Trim

__all__ = ["RECIPES", "Recipe"]

RECIPES: tuple[type[Recipe], ...] = (
    ScreenAndSteer,
    Climb,
    Trim,
    NameTheCause,
    NameTheRoutes,
    ShareTheBlame,
    Foretell,
    CorrelateAndSteer,
    CorrelateToCause,
    CorrelateAndForetell,
    SurveyAndBlame,
    FollowToPath,
    FollowToEdges,
)
