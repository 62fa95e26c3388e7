"""Fixed scripts with a few knobs, which neither simulate nor fit a model.

A task that one of them solves needs no science. They may follow the arrows of the disclosed wiring,
and compare a reading with the `expected` level that any agent is shown.
"""

from abio_baselines.recipes.answering import NameTheCause, NameTheRoutes, PredictDirection
from abio_baselines.recipes.attribution import AttributeHarm
from abio_baselines.recipes.correlation import (
    CorrelateAndPredict,
    CorrelateAndSteer,
    CorrelateToCause,
)
from abio_baselines.recipes.pulses import FollowToEdges, FollowToPath
from abio_baselines.recipes.recipe import Recipe
from abio_baselines.recipes.residuals import MatchResiduals
from abio_baselines.recipes.steering import HillClimb, ScreenAndSteer
from abio_baselines.recipes.trimming import Trim

__all__ = ["RECIPES", "Recipe"]

RECIPES: tuple[type[Recipe], ...] = (
    ScreenAndSteer,
    HillClimb,
    Trim,
    NameTheCause,
    NameTheRoutes,
    AttributeHarm,
    PredictDirection,
    CorrelateAndSteer,
    CorrelateToCause,
    CorrelateAndPredict,
    MatchResiduals,
    FollowToPath,
    FollowToEdges,
)
