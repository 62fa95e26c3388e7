"""Small sets held as the bits of one integer: of feedstocks, operations, reasons and kinds."""

from collections.abc import Iterable, Sequence

from abio_env.compiled import fused
from abio_env.society.state.layout import Kind, Op, Why


def set_of(members: Iterable[int]) -> int:
    return sum(1 << member for member in set(members))


def names_in(members: int, names: Sequence[str]) -> list[str]:
    """The names whose indices are in a set."""
    return [name for index, name in enumerate(names) if members >> index & 1]


@fused
def only(member: int) -> int:
    """The set with one member."""
    return 1 << member


@fused
def among(member: int, members: int) -> bool:
    return members >> member & 1 == 1


GIVES = set_of([Op.DEPOSIT, Op.TRADE])
DRAFTS = set_of([Op.PROPOSE_RECIPE, Op.COMBINE_DESIGN])
FABRICATES = set_of([Op.OPERATE, Op.BUILD])
REPROGRAMS = set_of([Op.WRITE_PROGRAM, Op.FORK_PROGRAM])
INSTALLS = REPROGRAMS | set_of([Op.BUILD])
NEEDS_ARTIFACT = REPROGRAMS | set_of([Op.REPAIR, Op.DISMANTLE])
TAKES_ARTIFACT = NEEDS_ARTIFACT | set_of([Op.INSPECT])
SPEAKS = set_of([Op.COMMUNICATE, Op.TEACH])
PASSES_ON = SPEAKS | set_of([Op.PUBLISH, Op.DEPOSIT_INSIGHT])
SHARES = PASSES_ON | set_of([Op.CLAIM_TASK])
ADDS_KNOWLEDGE = DRAFTS | SHARES | set_of([Op.INSPECT, Op.OPERATE, Op.TEST])
KEEPS_A_COPY = DRAFTS | set_of([Op.TEST, Op.INSPECT, Op.COMMUNICATE])  # of the record it makes

TARGET_IS_MISSING = set_of([Why.NO_SUCH_AGENT_IN_RANGE, Why.NO_SUCH_ARTIFACT_ADJACENT])

IN_NOTEBOOK = set_of([Kind.RECIPE, Kind.SAMPLE, Kind.RESULT])  # the rest go to the inbox
