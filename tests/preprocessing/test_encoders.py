"""`--encoder` and `--fine-tune`. `make test-text` installs PyTorch and fetches the two encoders for these."""

import hashlib
import json
import re
import shutil
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.neighbors import KNeighborsClassifier

from reliab_cli import InputError, fit_model, load_dataset, load_model, run_experiment
from reliab_cli.datasets import pretrained
from reliab_cli.datasets.pretrained import ENGLISH, MULTILINGUAL
from reliab_cli.estimators.multilabel.auto import fine_tuning
from reliab_cli.estimators.multilabel.auto.members import from_record
from reliab_cli.preprocessing import embeddings
from reliab_cli.preprocessing.text import with_words

needs_extra = pytest.mark.skipif(not find_spec("sentence_transformers"), reason="run by 'make test-text'")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

THINGS = {
    "animal": ["dog", "horse", "rabbit", "tiger"],
    "food": ["bread", "cheese", "pasta", "soup"],
    "weather": ["rain", "fog", "thunder", "snow"],
    "vehicle": ["truck", "bus", "tram", "van"],
}
WORDS = [word for words in THINGS.values() for word in words]
READING = {"labels": "tags", "text": "note"}
FIT = ("fit", "notes.csv", "--labels", "tags", "--text", "note", "-o", "m", "--folds", 0, "-m", "br-l2")
COMMIT = "ab" * 20


def start_anew():
    """Forget what a process keeps in memory."""
    for function in (embeddings._remembered, embeddings._embed_new, fine_tuning._tuned_network):
        function.cache_clear()


@pytest.fixture(autouse=True)
def notes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RELIAB_CACHE", str(tmp_path / "cache"))
    start_anew()
    rows = [(f"{start} {word}", tag) for tag in THINGS for word in THINGS[tag] for start in ("the", "some")]
    frame = pd.DataFrame(
        [*rows, ("dog in the rain", "animal;weather"), ("", "food")], columns=["note", "tags"]
    )
    frame.to_csv("notes.csv", index=False)
    return frame


@pytest.fixture(scope="module")
def tiny_original(tmp_path_factory):
    """The folder of an encoder with one small layer and random weights."""
    import torch
    from sentence_transformers import SentenceTransformer
    from transformers import BertConfig, BertModel, BertTokenizerFast

    torch.manual_seed(0)
    parts, folder = tmp_path_factory.mktemp("parts"), tmp_path_factory.mktemp("tiny")
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", "some", *WORDS]
    (parts / "vocab.txt").write_text("\n".join(tokens))
    BertTokenizerFast.from_pretrained(parts).save_pretrained(parts)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    BertModel(BertConfig(vocab_size=len(tokens), max_position_embeddings=16, **sizes)).save_pretrained(parts)
    SentenceTransformer(str(parts), local_files_only=True).save(str(folder), create_model_card=False)
    return folder


@pytest.fixture
def tiny(tiny_original, tmp_path):
    return Path(shutil.copytree(tiny_original, tmp_path / "tiny"))


@pytest.fixture
def refusal(reliab):
    def run(*args):
        embeddings.shared_network.cache_clear()
        result = reliab(*args)
        (line,) = (
            line for line in result.stderr.splitlines() if not line.startswith(("Warning", "Downloaded"))
        )
        assert result.exit_code
        return line

    return run


@pytest.fixture
def hub(tiny, tmp_path, monkeypatch):
    """A Hub on the loopback, with the tiny encoder as pond/tiny and some code beside it."""
    from huggingface_hub import constants

    files = {path.relative_to(tiny).as_posix(): path.read_bytes() for path in tiny.rglob("*.*")}
    files |= {"modeling.py": b"raise SystemExit", "pytorch_model.bin": b"a pickle"}
    etags = {name: hashlib.sha1(content).hexdigest() for name, content in files.items()}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path, headers = self.path.partition("?")[0], {}
            server.paths.append(path)
            if "pond/tiny" not in path:
                body, headers = None, {"X-Error-Code": "RepoNotFound"}
            elif "/tree/" in path:
                entries = [{"type": "file", "path": n, "size": len(files[n]), "oid": etags[n]} for n in files]
                body = json.dumps(entries).encode()
            elif path.startswith("/api/"):
                siblings = [{"rfilename": name} for name in files]
                body = json.dumps({"id": "pond/tiny", "sha": COMMIT, "siblings": siblings}).encode()
            else:
                name = path.partition(f"/resolve/{COMMIT}/")[2]
                body, headers = files[name], {"ETag": f'"{etags[name]}"', "X-Repo-Commit": COMMIT}
            self.send_response(404 if body is None else 200)
            for key, value in (headers | {"Content-Length": str(len(body or b""))}).items():
                self.send_header(key, value)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body or b"")

        do_HEAD = do_GET

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.paths, address = [], f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.delenv("RELIAB_OFFLINE")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_a_missing_extra_and_data_without_text_each_get_one_line(refusal, monkeypatch):
    monkeypatch.setattr(pretrained, "find_spec", lambda name: None)
    assert "reliab-cli[text]" in refusal(*FIT, "--encoder", ENGLISH)
    with pytest.raises(InputError, match="no column of text for --encoder"):
        load_dataset(np.eye(3), labels=np.eye(3), encoder=ENGLISH)


def test_fit_suggests_an_encoder_and_predict_refuses_one_that_the_model_lacks(reliab, refusal):
    assert f"--encoder {MULTILINGUAL}" in reliab(*FIT).stdout
    assert "without an encoder" in refusal("predict", "m", "notes.csv", "-o", "p.csv", "--encoder", ENGLISH)


@needs_extra
def test_any_method_gets_the_embeddings_and_auto_finds_unseen_words(notes, reliab):
    from sentence_transformers import SentenceTransformer

    model = fit_model(notes, KNeighborsClassifier(1), encoder=ENGLISH, folds=0, **READING)
    new = ["a zebra", "lasagne", "a hailstorm", "a motorbike"]
    X = with_words(np.zeros((5, 0)), model.vocabularies, [[*new, ""]]).toarray()
    assert model.feature_names[-384] == "note:embedding[1]" and not X[4].any()
    assert_allclose(X[:4, -384:], SentenceTransformer(ENGLISH, local_files_only=True).encode(new), atol=1e-5)

    # The last row, with no text, would teach that a text without a known word is food.
    notes[:-1].to_csv("notes.csv", index=False)
    said = reliab(*FIT[:-4], "--encoder", "all-MiniLM-L6-v2").stdout
    assert re.search(f"Encoder: {ENGLISH}, revision [0-9a-f]{{40}}", said) and "--encoder" not in said
    assert load_model("m").predict(new, top_k=1, tags=True)["tags"].tolist() == list(THINGS)


@needs_extra
def test_a_multilingual_encoder_carries_over_to_other_languages(notes):
    model = fit_model(notes, encoder=MULTILINGUAL, params={"members": "embedding-ridge"}, **READING)
    new = ["ein Pferd", "面包", "la lluvia", "грузовик"]
    assert model.predict(new, top_k=1, tags=True)["tags"].tolist() == list(THINGS)


@needs_extra
def test_each_text_is_embedded_once_and_a_changed_encoder_is_fitted_again(notes, tiny, monkeypatch):
    embedded, encode = [], embeddings._encode
    monkeypatch.setattr(embeddings, "_encode", lambda *args: embedded.extend(args[1]) or encode(*args))
    Path("study").mkdir()
    Path("study/c.toml").write_text(
        'datasets = [{ path = "../notes.csv", labels = "tags", text = "note", encoder = "../tiny" }]\n'
        'methods = ["mlknn"]\n'
    )

    def run(out):
        start_anew()
        embedded.clear()
        return run_experiment("study/c.toml", out=out, jobs=0, quiet=True)["value"]

    first = run("a")
    assert sorted(embedded) == sorted(notes["note"])
    assert run("b").equals(first) and not embedded
    pooling = tiny / "1_Pooling" / "config.json"
    pooling.write_text(json.dumps(json.loads(pooling.read_text()) | {"pooling_mode": "max"}))
    assert not run("a").equals(first) and len(embedded) == len(notes)


@needs_extra
def test_a_damaged_cache_costs_only_time(notes, tiny):
    encoder = pretrained.find_encoder(tiny)
    expected = embeddings.embed(encoder, WORDS)
    embeddings.cache_path(encoder).parent.mkdir(parents=True)
    embeddings.cache_path(encoder).write_bytes(b"no database" * 100)
    embeddings.remember(encoder, WORDS)
    assert_allclose(embeddings.embed(encoder, WORDS), expected, atol=1e-6)


@needs_extra
def test_a_moved_or_changed_folder_gets_one_line(tiny, reliab, refusal, monkeypatch):
    predict = ("predict", "m", "new.csv", "-o", "p.csv")
    Path("new.csv").write_text("note\nsome dog and soup\n")
    reliab(*FIT, "--encoder", "tiny")
    assert "was fitted with the encoder" in refusal(*predict, "--encoder", ENGLISH)
    moved = tiny.rename("moved")
    assert "set RELIAB_ENCODER" in refusal(*predict)
    monkeypatch.setenv("RELIAB_ENCODER", "moved")
    assert reliab(*predict).exit_code == 0
    start_anew()
    (moved / "config.json").write_text((moved / "config.json").read_text() + " ")
    assert "has changed since" in refusal(*predict)


@needs_extra
@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("modules.json", '[{"type": "custom.Module"}]', "code of its own"),
        ("config.json", '{"auto_map": {"AutoModel": "custom.Model"}}', "code of its own"),
        ("modules.json", "[", "damaged settings"),
        ("model.safetensors", "cut off", "does not load"),
        ("model.safetensors", None, "no weights as safetensors"),
    ],
)
def test_an_unfit_folder_gets_one_line(tiny, refusal, file, content, cause):
    (tiny / file).unlink() if content is None else (tiny / file).write_text(content)
    assert cause in refusal(*FIT, "--encoder", "tiny")


@needs_extra
def test_a_download_is_pinned_made_once_and_without_code(hub, reliab, refusal, monkeypatch):
    assert "There is no encoder 'pond/nil'" in refusal(*FIT, "--encoder", "pond/nil")
    assert "There is no encoder" in refusal(*FIT, "--encoder", "no such name")
    assert "does not exist" in refusal(*FIT, "--encoder", "./nowhere")
    with monkeypatch.context() as patch:
        patch.setenv("RELIAB_OFFLINE", "1")
        hub.paths.clear()
        assert "RELIAB_OFFLINE is set" in refusal(*FIT, "--encoder", "pond/tiny") and not hub.paths
    assert f"pond/tiny, revision {COMMIT}" in reliab(*FIT, "--encoder", "pond/tiny").stdout
    assert hub.paths and not any(path.endswith((".py", ".bin")) for path in hub.paths)
    hub.paths.clear()
    assert reliab(*FIT, "--encoder", f"pond/tiny@{COMMIT}").exit_code == 0 and not hub.paths

    shutil.rmtree("hub")
    hub.shutdown()
    hub.server_close()
    Path("new.csv").write_text("note\nsome dog and soup\n")
    assert f"Cannot download the encoder pond/tiny@{COMMIT}" in refusal(
        "predict", "m", "new.csv", "-o", "p.csv"
    )


@needs_extra
def test_fine_tuning_is_announced_repeatable_and_stored_as_safetensors(notes, tiny, reliab):
    import torch
    from safetensors.torch import load, load_file

    result = reliab(*FIT[:-4], "--encoder", "tiny", "--fine-tune", "--param", "members=fine-tuned")
    assert result.exit_code == 0, result.stderr
    assert re.search(r"Fine-tuning for 8 epochs will take about \d+ second", result.stderr)
    with zipfile.ZipFile("m") as archive:
        (tuned,) = (load(archive.read(name)) for name in archive.namelist() if name.endswith(".safetensors"))
    frozen, name = load_file(tiny / "model.safetensors"), "encoder.layer.0.output.dense.weight"
    assert not torch.equal(tuned[name], frozen[name])
    shared = embeddings.shared_network(pretrained.find_encoder(tiny))[0].auto_model
    assert torch.equal(shared.state_dict()[name].cpu(), frozen[name])

    again = fit_model("notes.csv", encoder=tiny, fine_tune=True, params={"members": "fine-tuned"}, **READING)
    start_anew()
    scores = []
    for model in (load_model("m"), again):
        member = from_record("fine-tuned", model.estimator.members_["fine-tuned"])
        scores.append(
            member.predict_proba(
                with_words(np.zeros((32, 0)), model.vocabularies, [list(notes["note"][:32])])
            )
        )
    assert (scores[0] == scores[1]).all()
    assert (np.take(again.label_names, scores[0].argmax(axis=1)) == notes["tags"][:32]).mean() > 0.6


@needs_extra
def test_fine_tuning_ignores_unknown_labels_and_joins_columns(notes, tiny):
    from reliab_cli.preprocessing.encoder_features import Tokens
    from reliab_cli.preprocessing.text import text_layout

    blocks = [Tokens.learn(name, pretrained.find_encoder(tiny)) for name in ("title", "body")]
    X = with_words(np.zeros((34, 0)), blocks, [["the dog " * 20] * 34, notes["note"].tolist()])
    Y, known = notes["tags"].str.get_dummies(";").to_numpy(bool), np.arange(34 * 4).reshape(34, 4) % 3 > 0
    member = fine_tuning.FineTunedEncoder(n_epochs=1, blocks=text_layout(blocks, 0), random_state=0)
    first, second = (member.fit(X, labels, observed=known).predict_proba(X) for labels in (Y, Y ^ ~known))
    assert (first == second).all() and len(np.unique(first[:, 0])) > 30


@needs_extra
def test_a_budget_too_short_for_fine_tuning_is_said(notes, tiny):
    with pytest.warns(UserWarning, match="too short to fine-tune"):
        model = fit_model(notes, encoder=tiny, fine_tune=True, params={"budget": 0.01}, **READING)
    assert list(model.estimator.weights_) == ["embedding-ridge"]


@needs_extra
def test_an_ample_budget_allows_fine_tuning_and_its_figures(notes, tiny):
    params = {"budget": 1000, "members": "embedding-ridge"}
    model = fit_model(notes, encoder=tiny, fine_tune=True, params=params, **READING)
    assert list(model.estimator.weights_) == ["embedding-ridge", "fine-tuned"]
    assert model.estimator.held_out_["n_rows"] == len(notes)
