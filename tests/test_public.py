"""What a reader of the code, and a caller who mistypes, can count on."""

import ast
import importlib
import inspect
import pkgutil
import re
from annotationlib import Format

import attrs
import pytest

import cbr
from cbr import public
from tests.shared_data import PENGUINS, ROOT

PACKAGES = ("cbr", "retrievers", "casebase")


def offered():
    for name in public.__all__:
        thing = getattr(public, name)
        yield pytest.param(thing, id=name)
        for key in vars(thing) if isinstance(thing, type) else ():
            if not key.startswith("_") and inspect.isroutine(method := getattr(thing, key)):
                yield pytest.param(method, id=f"{name}.{key}")


def parameters_of(thing):
    if attrs.has(thing):
        return {field.name for field in attrs.fields(thing) if field.init and not field.name.startswith("_")}
    if hasattr(thing, "_fields"):
        return set(thing._fields)
    function = thing.__init__ if isinstance(thing, type) else thing
    if inspect.ismethoddescriptor(function) or getattr(thing, "_is_protocol", False):
        return set()
    return inspect.signature(function, annotation_format=Format.STRING).parameters.keys() - {"self"}


@pytest.mark.parametrize("thing", list(offered()))
def test_what_cbr_offers_has_a_docstring_that_names_every_parameter(thing):
    text = inspect.getdoc(thing)
    unnamed = [
        name for name in parameters_of(thing) if not re.search(rf"``{name}``|^\s*\**{name}: ", text, re.M)
    ]
    assert text and not unnamed


def undocumented(module):
    for node in ast.parse(inspect.getsource(module)).body:
        if not isinstance(node, ast.FunctionDef | ast.ClassDef) or node.name.startswith("_"):
            continue
        if not ast.get_docstring(node):
            yield f"{module.__name__}.{node.name}"
        for member in node.body if isinstance(node, ast.ClassDef) else ():
            is_public = isinstance(member, ast.FunctionDef) and not member.name.startswith("_")
            if is_public and not ast.get_docstring(member):
                bases = getattr(module, node.name).__mro__[1:]
                if not any(
                    inspect.getdoc(vars(base)[member.name]) for base in bases if member.name in vars(base)
                ):
                    yield f"{module.__name__}.{node.name}.{member.name}"


def test_every_public_definition_has_a_docstring_or_overrides_one_that_has():
    found = [each for name in PACKAGES for each in pkgutil.walk_packages([str(ROOT / name)], f"{name}.")]
    modules = [importlib.import_module(each.name) for each in found if each.name != "cbr.__main__"]
    assert len(modules) > 100 and all(module.__doc__ for module in modules)
    assert [name for module in modules for name in undocumented(module)] == []


def test_nothing_outside_casebase_reaches_into_the_store():
    files = [file for name in ("cbr", "retrievers") for file in (ROOT / name).rglob("*.py")]
    reaching = re.compile(r"(?<!casebase)\.store\b(?!\()")  # the kernels have a function of that name
    assert files and [file.name for file in files if reaching.search(file.read_text(encoding="utf-8"))] == []


@pytest.mark.parametrize(
    ("call", "meant"),
    [
        (lambda r: cbr.Reasoner(r.cases, resue="best"), "reuse"),
        (lambda r: cbr.Reasoner(r.cases, agregation="min"), "aggregation"),
        (lambda r: r.solve({"year": 2008}, kk=3), "k"),
        (lambda r: r.retrieve({"year": 2008}, weight={"year": 2}), "weights"),
        (lambda r: r.solve_many(PENGUINS, kk=3), "k"),
        (lambda r: r.iter_retrieve(PENGUINS, wher="year>2007"), "where"),
        (lambda r: r.retrieve_many(PENGUINS, read={"seperator": ","}), "separator"),
        (lambda r: r.revise(r.solve({"year": 2008}), rejct=True), "reject"),
        (lambda r: cbr.evaluate(r, fold=3), "folds"),
        (lambda r: cbr.compare(r, sampel=3), "sample"),
        (lambda r: cbr.maintain(r, "dedupe", aply=True), "apply"),
        (lambda r: cbr.tune(r, aply=True), "apply"),
        (lambda r: cbr.discover(r, PENGUINS, min_similarty=0.5), "min_similarity"),
        (lambda r: cbr.Blend(methd="best"), "method"),
        (lambda r: cbr.KeepWithin(capacty=5), "capacity"),
        (lambda r: cbr.Constraint(maximum=5), "max"),
    ],
)
def test_a_mistyped_keyword_gets_a_suggestion(call, meant):
    reasoner = cbr.Reasoner(cbr.CaseBase.in_memory(PENGUINS, solution="species"))
    with pytest.raises(cbr.CbrError, match=f"did you mean '{meant}'"):
        call(reasoner)


def test_a_mistyped_name_is_an_attribute_error_of_cbr():
    with pytest.raises(AttributeError, match="'cbr' has no attribute 'Resoner'"):
        _ = cbr.Resoner
