"""What ``import cbr`` offers from this package explains every parameter."""

import inspect
import re

import pytest

from cbr import public


def offered():
    for name in public.__all__:
        thing = getattr(public, name)
        if thing.__module__.startswith("casebase."):
            yield pytest.param(thing, id=name)
            for key in vars(thing) if isinstance(thing, type) else ():
                if not key.startswith("_") and inspect.isroutine(method := getattr(thing, key)):
                    yield pytest.param(method, id=f"{name}.{key}")


@pytest.mark.parametrize("thing", list(offered()))
def test_the_docstring_names_every_parameter(thing):
    function = thing.__init__ if isinstance(thing, type) else thing
    assert thing.__doc__
    if inspect.ismethoddescriptor(function):  # the constructor of Python's own exceptions
        return
    for name in inspect.signature(function).parameters.keys() - {"self"}:
        assert re.search(rf"``{name}``|^\s*\**{name}: ", thing.__doc__, re.MULTILINE), name
