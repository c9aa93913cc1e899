"""Embeddings: of a downloaded model and of a user's function, each made once."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner

import cbr
from casebase.progress import listening
from cbr.cli import main
from retrievers.measures.meaning import onnx_model
from tests.cbr.serving import client_for
from tests.shared_data import ROOT

TICKETS = ROOT / "examples" / "tickets.csv"
ROLES = ["--solution", "team", "--ignore", "ticket", "--ignore", "resolution"]
REWORDED = "Wireless reception is absent where we hold conferences"  # shares no word with T-118 but "is"
SEEN = []


def letters(text, turn=0):
    return np.roll([text.count(letter) for letter in "aeinost0123456789"], turn)


class Seen:
    """Notes the texts in a log, which is no part of its state."""

    def __init__(self, turn=0):
        self.turn = turn

    def __call__(self, texts):
        SEEN.extend(texts)
        return [letters(text, self.turn) for text in texts]


@pytest.fixture
def base(tmp_path):
    rows = [{"text": f"this is note {number} of many", "kind": "ab"[number % 2]} for number in range(1200)]
    with cbr.CaseBase.create(tmp_path / "base", rows, solution="kind") as cases:
        reasoner_on(cases).warm_up()
    SEEN.clear()
    return tmp_path / "base"


def reasoner_on(cases, embed=None):
    return cbr.Reasoner(cases, measures={"text": cbr.Cosine(embed or Seen())})


def test_opening_again_embeds_only_the_query_and_what_was_retained(base):
    with cbr.CaseBase.open(base) as cases:
        reasoner = reasoner_on(cases)
        reasoner.retain(reasoner.revise(reasoner.solve({"text": "a new note"}), {"kind": "a"}))
        assert reasoner.retrieve({"text": "a new note"})[0].id == 1201
        cases.add({"text": "added last", "kind": "b"})
    assert SEEN == ["a new note"]
    for expected in (["added last", "note 7"], ["note 7"]):
        SEEN.clear()
        with cbr.CaseBase.open(base) as cases:
            reasoner_on(cases).solve({"text": "note 7"})
        assert expected == SEEN


def test_evaluation_and_tuning_embed_nothing_again(base):
    with cbr.CaseBase.open(base) as cases:
        cbr.evaluate(reasoner_on(cases), folds=2)
        cbr.evaluate(reasoner_on(cases), "replay", sample=30)
    assert SEEN == []
    cases = cbr.CaseBase.in_memory(
        [{"text": f"this is note {n} of many", "kind": "ab"[n % 2]} for n in range(40)], solution="kind"
    )
    cbr.tune(reasoner_on(cases))
    assert len(SEEN) == 40


def test_a_function_that_has_changed_gets_no_stale_vectors(base):
    with cbr.CaseBase.open(base) as cases:
        best = reasoner_on(cases, Seen(turn=3)).retrieve({"text": "This is note 1000 of many!"})[0]
    assert best.id == 1001 and len(set(SEEN)) == 1201


def test_what_reuse_learned_is_kept_with_the_vectors_and_goes_with_them(base):
    for embed, learns in ((Seen(), False), (Seen(turn=3), True)):
        labels = set()
        with cbr.CaseBase.open(base) as cases, listening(lambda label, *_, seen=labels: seen.add(label)):
            reasoner_on(cases, embed).solve({"text": "note 7"})
        assert ("Learning from the words" in labels) == learns


def test_a_global_that_a_method_reads_is_part_of_its_state(base, monkeypatch):
    plain = letters
    monkeypatch.setitem(globals(), "letters", lambda text, turn: plain(text, 4))
    with cbr.CaseBase.open(base) as cases:
        assert reasoner_on(cases).retrieve({"text": "This is note 1000 of many!"})[0].id == 1001


def test_what_an_evaluation_embeds_is_kept(base):
    shutil.rmtree(base / "cache")
    with cbr.CaseBase.open(base) as cases:
        cbr.evaluate(reasoner_on(cases), sample=5)
        SEEN.clear()
        reasoner_on(cases).retrieve({"text": "note 7"})
    assert SEEN == ["note 7"]


def test_a_function_that_only_may_have_changed_is_tried_on_a_few_texts(base):
    embed = Seen()
    embed.log = sys.stderr
    with cbr.CaseBase.open(base) as cases:
        reasoner_on(cases, embed).retrieve({"text": "note 7"})
    assert len(SEEN) == 4


def test_closures_over_different_tables_are_told_apart(base):
    def looking_up(turn):
        table = {"turn": turn}
        return lambda texts: [letters(text, table["turn"]) for text in texts]

    for turn in (0, 5, 0):
        with cbr.CaseBase.open(base) as cases:
            assert (
                reasoner_on(cases, looking_up(turn)).retrieve({"text": "this is note 1000 of many!"})[0].id
                == 1001
            )


def test_a_purge_leaves_no_vector_of_the_text(base):
    secret = np.array(letters("this is note 1000 of many"), np.float32).tobytes()
    assert any(secret in path.read_bytes() for path in (base / "cache").iterdir())
    with cbr.CaseBase.open(base) as cases:
        cases.remove(1001, purge=True)
        reasoner_on(cases).retrieve({"text": "note 7"})
    assert not any(secret in path.read_bytes() for path in (base / "cache").iterdir())


def test_embedding_reports_progress_and_an_error_midway_keeps_what_was_done(base):
    def failing(texts):
        if len(SEEN) == 512 and not os.environ.get("MENDED"):
            raise ConnectionError
        return Seen()(texts)

    steps = []
    with cbr.CaseBase.open(base) as cases, pytest.MonkeyPatch.context() as patch:
        with pytest.raises(ConnectionError):
            reasoner_on(cases, failing).retrieve({"text": "note 7"})
        patch.setenv("MENDED", "1")
        with listening(lambda *step: steps.append(step)):
            assert reasoner_on(cases, failing).retrieve({"text": "this is note 1000 of many!"})[0].id == 1001
    assert ("Embedding", 1200, 1200) in steps and len(SEEN) <= 1204


@pytest.mark.parametrize(
    "result", [None, [[1.0]], [["a"], ["b"]], [[1.0], [float("nan")]], [1.0, 2.0], [[], []]]
)
def test_a_function_that_gives_no_vectors_is_named(result):
    cases = cbr.CaseBase.in_memory([{"text": "a"}, {"text": "b"}])
    with pytest.raises(cbr.InputError, match="text: the embedding function must give one vector"):
        reasoner_on(cases, lambda texts: result).retrieve({"text": "a"})


@pytest.fixture(scope="module")
def model():
    """The default model's folder. Only CI must be able to download it."""
    try:
        return onnx_model._downloaded(onnx_model.DEFAULT_MODEL)
    except cbr.InputError:
        if os.environ.get("CI"):
            raise
        pytest.skip("the embedding model cannot be downloaded")


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_init_embed_matches_by_meaning_in_every_interface(model, tmp_path, monkeypatch):
    assert run("init", tmp_path / "desk", TICKETS, *ROLES, "--embed", "Message").exit_code == 0
    assert f'model = "{onnx_model.DEFAULT_MODEL}"' in (tmp_path / "desk" / "model.toml").read_text()
    embedded, vector_of = [], onnx_model.OnnxModel._vector_of
    monkeypatch.setattr(
        onnx_model.OnnxModel, "_vector_of", lambda *pair: embedded.append(pair[1]) or vector_of(*pair)
    )
    printed = json.loads(run("solve", tmp_path / "desk", f"message={REWORDED}", "--json").stdout)
    assert printed["solution"] == {"team": "network"} and printed["matches"][0]["id"] == 18
    assert embedded == [REWORDED]
    served = client_for(tmp_path / "desk").post("/api/solve", json={"problem": {"message": REWORDED}}).json()
    assert served["matches"] == printed["matches"]


def test_the_model_gives_the_published_cosine_whatever_else_is_in_the_batch(model):
    embed = onnx_model.model_named(str(model))
    texts = ["The weather is lovely today.", "It's so sunny outside!", "word " * 5000]
    a, b, _ = embed(texts)
    # The Sentence Transformers documentation gives 0.6660 for the unquantised model.
    assert a @ b / np.linalg.norm(a) / np.linalg.norm(b) == pytest.approx(0.666, abs=0.03)
    assert (embed(texts[:1])[0] == a).all()


def test_a_folder_serves_as_a_model_and_a_broken_one_is_named(model, tmp_path, monkeypatch):
    shutil.copytree(model, tmp_path / "own")
    monkeypatch.chdir(tmp_path)
    assert run("init", "desk", TICKETS, *ROLES, "--embed", "message", "--embed-model", "own").exit_code == 0
    monkeypatch.chdir(tmp_path / "desk")
    assert "team = network" in run("solve", ".", f"message={REWORDED}").stdout
    (tmp_path / "own" / "onnx" / "model_quantized.onnx").write_text("not a model")
    assert "cannot load the model" in run("solve", ".", f"message={REWORDED}").stderr
    (tmp_path / "own" / "tokenizer.json").unlink()
    assert "needs tokenizer.json" in run("solve", ".", f"message={REWORDED}").stderr


def test_offline_with_no_model_says_what_to_do_and_makes_nothing(tmp_path):
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    command = [sys.executable, "-m", "cbr", "init", tmp_path / "desk", TICKETS, "--embed", "message"]
    done = subprocess.run(command, env=offline, capture_output=True, text=True, check=False)
    assert done.returncode == 1 and "hf download" in done.stderr and "Traceback" not in done.stderr
    assert not (tmp_path / "desk").exists()
