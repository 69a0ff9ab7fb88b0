"""The manual keeps up with the code: every public name is documented, and every command shown prints what is shown."""

import inspect
import re
import runpy
import shlex
import shutil
from functools import cached_property

import pytest
from shell import ROOT, run

import sinkrank as sr

PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (sr, sr.axioms, sr.plot)
    for name in module.__all__
    if callable(getattr(module, name))
}
FUNCTIONS = [name for name, item in PUBLIC.items() if not inspect.isclass(item)]
CLASSES = [name for name, item in PUBLIC.items() if inspect.isclass(item)]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs" / "tutorials").glob("*.md"))]


def sections_of(item):
    """The text under each heading of a NumPy-style docstring."""
    parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.cleandoc(item.__doc__ or ""), flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def undescribed_parameters(function):
    sections = sections_of(function)
    lines = (sections.get("Parameters", "") + sections.get("Other Parameters", "")).splitlines()
    described = {name for line in lines if line[:1].strip() for name in re.findall(r"\w+", line.partition(":")[0])}
    return [name for name in inspect.signature(function).parameters if name not in described]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_gives_its_parameters_result_cost_and_an_example(name):
    function = PUBLIC[name]
    needed = {"Notes", "Examples"}
    if inspect.signature(function).return_annotation is not None:
        needed.add("Returns")
    assert (sorted(needed - set(sections_of(function))), undescribed_parameters(function)) == ([], [])


@pytest.mark.parametrize("name", CLASSES)
def test_a_class_gives_an_example_and_describes_its_members(name):
    cls = PUBLIC[name]
    gaps = [
        member
        for member, item in vars(cls).items()
        if not member.startswith("_")
        and (inspect.isroutine(item) or isinstance(item, property | cached_property))
        and not item.__doc__
        and not re.search(rf"\b{member}\b", sections_of(cls).get("Attributes", ""))
    ]
    gaps += ["Examples"] * ("Examples" not in sections_of(cls))
    if hasattr(cls, "__dataclass_fields__") and not {"Attributes", "Parameters"} & set(sections_of(cls)):
        gaps.append("Attributes")
    assert gaps == []


def test_the_reference_lists_every_public_name():
    text = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    assert sorted(f"sinkrank.{name}" for name in re.findall(r"^   ([\w.]+)$", text, re.MULTILINE)) == sorted(PUBLIC)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```console" in page.read_text("utf-8")], ids=lambda p: p.stem
)
def test_commands_print_what_the_page_shows(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    for block in re.findall(r"```console\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL):
        for shown in block.split("$ sinkrank ")[1:]:
            command, output = shown.split("\n", 1)
            done = run(*shlex.split(command))
            assert (done.status, done.err + done.out) == (0, output)


def test_the_example_files_come_from_their_script(tmp_path):
    runpy.run_path(ROOT / "examples" / "generate.py")["write_all"](tmp_path)
    made = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert "football.csv" in made
    assert made == {name: (ROOT / "examples" / name).read_text() for name in made}
