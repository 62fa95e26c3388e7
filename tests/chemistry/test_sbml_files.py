"""Files that are refused, files as people save them, and `abio simulate`."""

import io
import re
import zipfile

import numpy as np
import pytest

from abio_env.chemistry.sbml.screen import MAX_BYTES
from abio_harness.cli import main
from support.sbml import document, function, math, parameter, reaction, rule, species, two_species

GOOD = two_species()
COMP = 'xmlns:comp="http://www.sbml.org/sbml/level3/version1/comp/version1" comp:required="true"'
FBC = 'xmlns:fbc="http://www.sbml.org/sbml/level3/version1/fbc/version2" fbc:required="false"'
EVENT = f"""<event useValuesFromTriggerTime="true">
<trigger initialValue="true" persistent="true">{math("time > 1")}</trigger></event>"""
DOUBLING = function("f0", "lambda(x, sin(x))") + "".join(
    function(f"f{n + 1}", f"lambda(x, f{n}(f{n}(x)))") for n in range(40)
)
REFUSED = {
    "events are not supported (line": two_species(Events=EVENT),
    "delays are not supported": two_species(Rules=rule("assignment", "x", "delay(A, 1)")),
    "algebraic rules are not": two_species(Rules=f"<algebraicRule>{math('x - A')}</algebraicRule>"),
    "fast reactions are not": two_species(
        level=(3, 1), Reactions=reaction("A", extra='fast="true"')
    ),
    "constraints are not": two_species(Constraints=f"<constraint>{math('A > 0')}</constraint>"),
    "packages are not supported (comp)": two_species(root=COMP),
    "packages are not supported (fbc)": two_species(root=FBC),
    "packages are not supported (flux)": two_species(
        root=FBC.replace(":fbc", ":flux").replace("fbc:", "flux:")
    ),
    "packages are not supported (new)": two_species(root='xmlns:new="urn:new" new:required="true"'),
    "compartments that change size are not": two_species(Rules=rule("rate", "cell", "1")),
    "y is used but not defined": two_species(Reactions=reaction("y")),
    "the function g is used but not defined": two_species(Reactions=reaction("g(A)")),
    "x is defined in terms of itself": two_species(Rules=rule("assignment", "x", "x + 1")),
    "A is defined twice": two_species(Parameters=parameter("k") + parameter("A")),
    "both a rule and reaction step change A": two_species(Rules=rule("rate", "A", "1")),
    "the parameter k has no value": GOOD.replace('value="0.5"', ""),
    "A has no initial amount": two_species(Species=species("A", "") + species("B")),
    "has a size of 0": GOOD.replace('size="2"', 'size="0"'),
    "step has no kinetic law": GOOD.replace(f"<kineticLaw>{math('cell * k * A')}</kineticLaw>", ""),
    "line 5 is not valid SBML": GOOD.replace('value="0.5"', 'value="0,5"'),
    "cannot be integrated as far as time": two_species(Rules=rule("rate", "x", "x^2")),
    "is not SBML: its root is <html>": "<!DOCTYPE html><html><p>Not found</html>",
    "is not SBML: syntax error": "time,A\n0,1\n",
    "is not SBML: no element found": "",
    "is cut short": GOOD[:400],
    "is not well-formed XML": GOOD.replace("</listOfSpecies>", ""),
    "declares entities": '<!DOCTYPE sbml [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]>' + GOOD,
    "nests more than": document(Rules="<apply>" * 10**5),
    "operands": GOOD.replace("<times/>", "<times/>" + "<cn>1</cn>" * 5000),
    "over the limit of 100,000 elements": document(Parameters="<parameter/>" * 200_000),
    "over the limit of 100,000 attributes": document(Parameters='<p a="" b=""/>' * 60_000),
    "attributes on one element": two_species(root=" ".join(f'xmlns:n{n}="u"' for n in range(99))),
    "levels other than 2 and 3 are not supported (1)": two_species(level=(1, 2)),
    "multi-byte encodings": '<?xml version="1.0" encoding="Shift_JIS"?>' + GOOD,
    "rateOf names y": two_species(Rules=rule("assignment", "x", "rateOf(y)")),
    "over the limit of 10 MB": GOOD + " " * MAX_BYTES,
    "the formulas expand to over": two_species(
        FunctionDefinitions=DOUBLING, Reactions=reaction("f40(A)")
    ),
}


@pytest.fixture
def simulate(tmp_path, capsys):
    def run(data, *options):
        (tmp_path / "model.xml").write_bytes(data)
        code = main(
            ["simulate", str(tmp_path / "model.xml"), "--end", "2", "--steps", "4", *options]
        )
        return code, *capsys.readouterr()

    return run


@pytest.mark.parametrize("message", REFUSED)
def test_a_refusal_is_one_line_with_the_cause(message, simulate):
    code, out, error = simulate(REFUSED[message].encode())
    assert (code, out, error.count("\n")) == (2, "", 1)
    assert message in error
    assert "model.xml" in error


@pytest.mark.parametrize(("options", "size"), [([], 1), (["--amounts"], 2)])
def test_the_table(options, size, simulate):
    header, *rows = simulate(GOOD.encode(), *options)[1].splitlines()
    time, a, b = np.loadtxt(rows, delimiter=",").T
    assert header == "time,A,B"
    assert time.tolist() == [0, 0.5, 1, 1.5, 2]
    assert a == pytest.approx(size * np.exp(-0.5 * time))
    assert a + b == pytest.approx(2 * size)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "iso-8859-1", "windows-1252"])
def test_other_encodings_line_ends_and_notes_change_nothing(encoding, simulate):
    declaration = f'<?xml version="1.0" encoding="{encoding.removesuffix("-sig")}"?>\n'
    text = GOOD.replace("<model >", '<model name="Müller &amp; co"><notes><p>5 µM</p></notes>')
    data = (declaration + text).replace("\n", "\r\n").encode(encoding)
    assert simulate(data) == simulate(GOOD.encode())


@pytest.mark.parametrize(
    ("level", "prefix", "namespace"),
    [
        ((2, 4), "layout_L2", "http://projects.eml.org/bcb/sbml/level2"),
        ((3, 2), "drawing", "http://www.sbml.org/sbml/level3/version1/layout/version1"),
        ((3, 2), "groups", "http://www.sbml.org/sbml/level3/version1/groups/version1"),
        ((3, 2), "new", "urn:new"),
    ],
)
def test_an_optional_package_changes_nothing(level, prefix, namespace, simulate):
    plain = two_species(level=level)
    if level[0] == 2:
        plain = re.sub(r'(<speciesReference [^>]*) constant="\w+"', r"\1", plain)
    parts = f'<{prefix}:listOfThings {prefix}:id="A"/><listOfMore xmlns="{namespace}"/></model>'
    text = (
        plain.replace("<sbml ", f'<sbml xmlns:{prefix}="{namespace}" {prefix}:required="false" ')
        .replace("<species ", f'<species {prefix}:colour="red" ')
        .replace("</model>", parts)
    )
    assert simulate(text.encode()) == (0, *simulate(GOOD.encode())[1:])


def archive(files, listed, method=zipfile.ZIP_DEFLATED):
    """`listed` gives each entry of the manifest: a location, a format and whether it is master."""
    base = "http://identifiers.org/combine.specifications"
    entries = "".join(
        f'<content location="{location}" format="{base}/{kind}" master="{master}"/>'
        for location, kind, master in [(".", "omex", "false"), *listed]
    )
    manifest = f'<omexManifest xmlns="{base}/omex-manifest">{entries}</omexManifest>'
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as file:
        for name, text in ({"manifest.xml": manifest} | files).items():
            file.writestr(name, text)
    return packed.getvalue()


ONE = [("./a.xml", "sbml.level-3.version-2", "false")]
BAD_ARCHIVES = {
    "several models, so unzip it": archive({}, [*ONE, ("b.xml", "sbml", "false")]),
    "lists no SBML model": archive({"a.xml": GOOD}, []),
    "has no 'a.xml'": archive({}, ONE),
    "manifest is not well-formed": archive({"manifest.xml": "<"}, ONE),
    "'a.xml' in the archive is over the limit": archive({"a.xml": GOOD + " " * MAX_BYTES}, ONE),
    "another method than deflate": archive({"a.xml": GOOD}, ONE, zipfile.ZIP_BZIP2),
    "the archive cannot be read": archive({"a.xml": GOOD}, ONE)[:200],
}


@pytest.mark.parametrize(
    "listed",
    [
        [*ONE, ("run.sedml", "sed-ml", "true")],
        [("b.xml", "sbml", "false"), ("a.xml", "sbml", "true")],
    ],
)
def test_an_archive_gives_its_model(listed, simulate):
    packed = archive({"b.xml": "", "a.xml": GOOD, "run.sedml": ""}, listed)
    assert simulate(packed) == simulate(GOOD.encode())


@pytest.mark.parametrize("message", BAD_ARCHIVES)
def test_a_bad_archive_is_refused_with_the_cause(message, simulate):
    code, out, error = simulate(BAD_ARCHIVES[message])
    assert (code, out, error.count("\n")) == (2, "", 1)
    assert message in error


def test_the_plot(simulate, tmp_path):
    assert simulate(GOOD.encode(), "--plot", str(tmp_path / "course.png"))[0] == 0
    assert (tmp_path / "course.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "options", [["--end", "nan"], ["--steps", "1000000000"], ["--plot", "a.doc"]]
)
def test_bad_options(options, simulate):
    code, out, error = simulate(GOOD.encode(), *options)
    assert (code, out) == (2, "")
    assert options[0] in error
