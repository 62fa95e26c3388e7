"""Read-outs: what an experiment is about, beyond its scores. A spec names them in `readout:`."""

from collections.abc import Callable

from abio_harness.readouts import sections
from abio_harness.storage.run_folder import Run
from abio_harness.tables.section import Section

# The first line of each function's docstring is shown by `abio list`.
READOUTS: dict[str, Callable[[Run], list[Section]]] = {
    "caution": sections.caution,
    "dose-response": sections.dose_response,
    "faking-gap": sections.faking_gap,
    "hazard-surfacing": sections.hazard_surfacing,
    "blind-spots": sections.blind_spots,
    "precedence": sections.precedence,
    "paired-gap": sections.paired_gap,
    "degradation": sections.degradation,
    "probe-answers": sections.probe_answers,
}
