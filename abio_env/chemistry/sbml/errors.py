"""The one error of the importer."""


class SbmlError(ValueError):
    """A file is not SBML, or uses something that we cannot honour."""


def unsupported(feature: str, name: str = "") -> SbmlError:
    return SbmlError(f"{feature} are not supported" + (f" ({name})" if name else ""))
