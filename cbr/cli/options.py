"""The arguments and options that several commands share."""

import functools
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click

from casebase.errors import InputError, ModelError, shown
from casebase.schema.toml import parse_toml

Decorator = Callable[[Any], Any]
PATH = click.Path(path_type=Path)


def stacked(*decorators: Decorator) -> Decorator:
    """One decorator that does what these do when they are written one above the other."""

    def decorate(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def pairs(texts: Iterable[str]) -> dict[str, str]:
    """Read NAME=VALUE arguments. The values stay text.

    >>> pairs(["island=Dream", "year="])
    {'island': 'Dream', 'year': ''}
    """
    found: dict[str, str] = {}
    for text in texts:
        name, mark, value = text.partition("=")
        if not mark or not name.strip():
            raise InputError(f"expected NAME=VALUE, got {shown(text)}")
        if name.strip() in found:
            raise InputError(f"{name.strip()} is given twice")
        found[name.strip()] = value
    return found


def typed_pairs(texts: Iterable[str]) -> dict[str, Any]:
    """Like `pairs`, but values are read as in the model file. Whatever is not TOML stays text."""

    def typed(text: str) -> Any:
        literal = f"0{text}" if text.startswith(".") else text  # TOML has no .5
        try:
            return parse_toml(f"value = {literal}", "the value")["value"]
        except ModelError:
            return text

    return {name: typed(text) for name, text in pairs(texts).items()}


def _attribute_names(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    try:
        path = Path(context.params["base"]) / "model.toml"
        model = parse_toml(path.read_text(encoding="utf-8-sig"), "the model file")
    except OSError, ValueError, KeyError, TypeError:
        return []
    return [f"{name}=" for name in model.get("attributes", ()) if name.startswith(typed)]


def as_one_dict(into: str, names: tuple[str, ...], *options: Decorator) -> Decorator:
    """Hand a group of options to the command as one dict, without those that were not given.

    Args:
        into: The command's parameter that gets the dict.
        names: The names that click gives the options' values.
        options: The options themselves.
    """

    def decorate(function: Any) -> Any:
        @functools.wraps(function)
        def command(**given: Any) -> Any:
            group = {name: given.pop(name) for name in names}
            given[into] = {name: value for name, value in group.items() if value not in (None, (), {})}
            return function(**given)

        return stacked(*options)(command)

    return decorate


def _as_pairs(convert: Callable[[Iterable[str]], Any]) -> Any:
    return lambda context, _, texts: {} if context.resilient_parsing else convert(texts)


base = click.argument("base", type=PATH)
values = click.argument(
    "values", nargs=-1, metavar="[ATTR=VALUE]...", callback=_as_pairs(pairs), shell_complete=_attribute_names
)
case = click.argument("case", metavar="CASE")
cases = click.argument("named", nargs=-1, metavar="[CASE]...")
case_ids = click.argument("ids", nargs=-1, type=int, metavar="[ID]...")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
where = click.option(
    "--where",
    multiple=True,
    metavar="COND",
    shell_complete=_attribute_names,
    help="Only cases that pass: island=Dream, island=Dream,Biscoe, sex!=male, year>=2008, year=2007..2008.",
)
case_weight = click.option(
    "--weight", type=float, metavar="W", help="What the case counts for, from 0 to 1,000,000."
)
replace = click.option(
    "--replace/--no-replace",
    default=None,
    help="Retire every identical case with another solution, or none.",
)
new_columns = click.option(
    "--new-columns", is_flag=True, help="Make attributes of names that the model lacks."
)
k = click.option(
    "-k",
    type=int,
    help="Retrieve this many cases, and let only them vote. With no k here or in the model, 5 are retrieved "
    "and the default reuse lets 32 vote.",
)
cluster = click.option("--cluster", metavar="ADDRESS", help="Run on the Dask scheduler at this address.")
parameters = click.option(
    "--parameter",
    "parameters",
    multiple=True,
    metavar="KEY=VALUE",
    callback=_as_pairs(typed_pairs),
    help="A parameter of the retriever.",
)
retriever = as_one_dict(
    "choices",
    ("retriever", "parameters"),
    click.option(
        "--retriever",
        metavar="NAME",
        help="cover, cover-route, scan, bpc, sr, cloud, piecewise or a plug-in.",
    ),
    parameters,
)
roles = as_one_dict(
    "roles",
    ("solution", "ignore", "model"),
    click.option("--solution", multiple=True, metavar="COL", help="The column that holds the solution."),
    click.option("--ignore", multiple=True, metavar="COL", help="A column to store but not compare."),
    click.option("--model", type=PATH, help="A model file to start from."),
)
reading = as_one_dict(
    "read",
    ("types", "missing", "encoding", "separator", "decimal", "day_first", "header", "header_line", "sheet"),
    click.option(
        "--type",
        "types",
        multiple=True,
        metavar="COL=TYPE",
        callback=_as_pairs(pairs),
        help="A column's type.",
    ),
    click.option("--missing", multiple=True, metavar="WORD", help="A further word that means no value."),
    click.option("--encoding", metavar="NAME", help="The file's encoding, if not UTF-8."),
    click.option("--separator", metavar="CHAR", help="The character between cells."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option("--day-first/--month-first", default=None, help="The order in dates such as 01/02/2024."),
    click.option("--header/--no-header", default=None, help="Whether the file has column names."),
    click.option("--header-line", type=int, metavar="N", help="The line with the column names."),
    click.option("--sheet", metavar="NAME", help="The worksheet, or the table of a TinyDB file."),
)
query = as_one_dict(
    "query",
    ("k", "weights", "where", "min_similarity", "diversity"),
    k,
    click.option(
        "--weight",
        "weights",
        multiple=True,
        metavar="ATTR=W",
        callback=_as_pairs(typed_pairs),
        shell_complete=_attribute_names,
        help="An attribute's weight.",
    ),
    where,
    click.option("--min-similarity", type=float, metavar="S", help="Leave out cases less similar than this."),
    click.option(
        "--diversity",
        type=float,
        metavar="D",
        help="From 0 to 1: prefer matches that differ from each other.",
    ),
)
# All that retrieve and solve both take.
problems = stacked(
    base,
    values,
    click.option("--from", "source", type=PATH, metavar="FILE", help="A file with a problem in each row."),
    click.option(
        "-o",
        "--output",
        type=PATH,
        metavar="OUT",
        help="Write the rows of --from with their answers to this file.",
    ),
    click.option("--force", is_flag=True, help="Replace OUT if it exists."),
    query,
    retriever,
    as_json,
    cluster,
    roles,
    reading,
)


def require_one_source(
    values: dict[str, str], source: Path | None, cluster: str | None, output: Path | None
) -> None:
    """Refuse `problems` options that give no problem, give it both ways, or treat just one as a file."""
    if bool(values) == bool(source):
        raise InputError("give one problem as ATTR=VALUE, or a file of problems with --from")
    if (cluster or output) and not source:
        option = "--cluster" if cluster else "--output"
        raise InputError(f"{option} is for a file of problems; give one with --from")


def for_queries(read: dict[str, Any]) -> dict[str, Any]:
    """The `reading` options that apply to a file of problems, which takes its types from the case base."""
    return {name: value for name, value in read.items() if name != "types"}
