"""The SBML model in a COMBINE archive (`.omex`): a zip file with a manifest of its contents."""

import io
import posixpath
import zipfile
import zlib
from xml.etree import ElementTree

from abio_env.chemistry.sbml.errors import SbmlError
from abio_env.chemistry.sbml.screen import read_limited

_MANIFEST = "manifest.xml"
_SBML_FORMAT = "combine.specifications/sbml"  # a level and version may follow
_BOUNDED = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)  # `zipfile` unpacks others all at once


def unpacked(data: bytes) -> bytes:
    """An archive's model, or the data as it is if it is no archive. Nothing is written to disk."""
    if not data.startswith(b"PK\x03\x04"):
        return data
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return _read(archive, _model_in(_read(archive, _MANIFEST)))
    except SbmlError:
        raise
    # `zipfile` raises RuntimeError for a password, and ValueError for an impossible offset.
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise SbmlError(f"the archive cannot be read: {str(error)[:100]}") from None


def _read(archive: zipfile.ZipFile, name: str) -> bytes:
    members = {_plain(member.filename): member for member in archive.infolist()}
    if name not in members:
        raise SbmlError(f"the archive has no {name!r:.80}")
    if members[name].compress_type not in _BOUNDED:
        raise SbmlError(f"{name!r:.80} is compressed by another method than deflate")
    with archive.open(members[name]) as file:
        return read_limited(file, f"{name!r:.80} in the archive")


def _model_in(manifest: bytes) -> str:
    """The one SBML file that a manifest lists, or the one that it marks as the master."""
    try:
        contents = ElementTree.fromstring(manifest).iterfind("{*}content")
    except (ElementTree.ParseError, LookupError) as error:
        raise SbmlError(f"the archive's manifest is not well-formed XML: {error}") from None
    models = [each for each in contents if _SBML_FORMAT in each.get("format", "")]
    masters = [each for each in models if each.get("master") in ("true", "1")]
    names = sorted({_plain(each.get("location", "")) for each in masters or models})
    if not names:
        raise SbmlError("the archive's manifest lists no SBML model")
    if len(names) > 1:
        raise SbmlError(
            f"the archive holds several models, so unzip it and name one: {names!r:.200}"
        )
    return names[0]


def _plain(location: str) -> str:
    return posixpath.normpath(location).lstrip("/")
