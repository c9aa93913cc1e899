"""Everything that ``import cbr`` offers."""

from casebase.base import CaseBase
from casebase.case import Case, History
from casebase.columns.conditions import Between
from casebase.columns.matrix import Columns, Problems
from casebase.errors import (
    CbrError,
    DamagedStoreError,
    InputError,
    MissingExtraError,
    ModelError,
    StoreError,
    UndoError,
    UnknownCaseError,
)
from casebase.merging import merge
from casebase.rejection import Rejection
from casebase.restructure import add_attribute, drop_attribute, rename_attribute, retype_attribute
from casebase.schema.attributes import Attribute
from casebase.schema.model import Model
from casebase.schema.schema import Schema
from casebase.schema.types import register_type
from casebase.schema.types.base import AttributeType
from casebase.store.copies import accept_older
from casebase.store.salvage import salvage
from casebase.syncing.report import Synced
from casebase.undoing import Retention
from cbr.consultation import Dialogue
from cbr.dialogue.contrast import Contrast
from cbr.dialogue.question import Question, Reply
from cbr.discovery import discover
from cbr.evaluation.methods import compare, evaluate
from cbr.evaluation.ranking import Ranking
from cbr.evaluation.report import Report
from cbr.keeping import keep
from cbr.maintenance.browse import profile, stats
from cbr.maintenance.health import check
from cbr.maintenance.pages import page
from cbr.maintenance.plan import competence, maintain
from cbr.matches import Batch, Match, Matches
from cbr.plots import plot
from cbr.proposal import Adjustment, Proposal, Revision
from cbr.reasoner import Reasoner
from cbr.retain import KeepAll, KeepSurprising, KeepWithin, Retainer
from cbr.reuse.adaptation import Differences, Proportional
from cbr.reuse.blend import Blend
from cbr.reuse.constraints import Constraint
from cbr.reuse.protocol import Reuser
from cbr.revise import Reviser
from cbr.tables import Proposals
from cbr.tuning.tune import tune
from retrievers.checks import check_retriever
from retrievers.indexes.protocol import Candidates, Index
from retrievers.measures import (
    Asymmetric,
    Bm25,
    Containment,
    Cosine,
    Cyclic,
    EditDistance,
    Equal,
    Exponential,
    Function,
    GreatCircle,
    Jaccard,
    JaroWinkler,
    Linear,
    Ngram,
    Ordered,
    PairMeasure,
    Sigmoid,
    Table,
    Taxonomy,
    TfIdf,
    Threshold,
    register_function,
)
from retrievers.protocol import BaseRetriever, Retriever
from retrievers.queries import Hits, Queries
from retrievers.registry import register_retriever, retriever_names
from retrievers.space import Space
from retrievers.strategies.classifier import Classifier, Verdicts
from retrievers.training import Names, Training

__all__ = [
    "Adjustment",
    "Asymmetric",
    "Attribute",
    "AttributeType",
    "BaseRetriever",
    "Batch",
    "Between",
    "Blend",
    "Bm25",
    "Candidates",
    "Case",
    "CaseBase",
    "CbrError",
    "Classifier",
    "Columns",
    "Constraint",
    "Containment",
    "Contrast",
    "Cosine",
    "Cyclic",
    "DamagedStoreError",
    "Dialogue",
    "Differences",
    "EditDistance",
    "Equal",
    "Exponential",
    "Function",
    "GreatCircle",
    "History",
    "Hits",
    "Index",
    "InputError",
    "Jaccard",
    "JaroWinkler",
    "KeepAll",
    "KeepSurprising",
    "KeepWithin",
    "Linear",
    "Match",
    "Matches",
    "MissingExtraError",
    "Model",
    "ModelError",
    "Names",
    "Ngram",
    "Ordered",
    "PairMeasure",
    "Problems",
    "Proportional",
    "Proposal",
    "Proposals",
    "Queries",
    "Question",
    "Ranking",
    "Reasoner",
    "Rejection",
    "Reply",
    "Report",
    "Retainer",
    "Retention",
    "Retriever",
    "Reuser",
    "Reviser",
    "Revision",
    "Schema",
    "Sigmoid",
    "Space",
    "StoreError",
    "Synced",
    "Table",
    "Taxonomy",
    "TfIdf",
    "Threshold",
    "Training",
    "UndoError",
    "UnknownCaseError",
    "Verdicts",
    "accept_older",
    "add_attribute",
    "check",
    "check_retriever",
    "compare",
    "competence",
    "discover",
    "drop_attribute",
    "evaluate",
    "keep",
    "maintain",
    "merge",
    "page",
    "plot",
    "profile",
    "register_function",
    "register_retriever",
    "register_type",
    "rename_attribute",
    "retriever_names",
    "retype_attribute",
    "salvage",
    "stats",
    "tune",
]
