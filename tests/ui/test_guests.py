"""A server that other machines can reach."""

import io
from dataclasses import replace

import pytest

import mirror_core as mc
from benchmarks.driver import serve_app
from mirror_core.embedding import EmbedderIdentity
from mirror_core.runtime.paths import get_studies_directory
from mirror_core.study.saving import write_study
from mirror_core.ui.state import access
from tests import sweeps
from tests.ui.network_audit import build_audited_command
from tests.ui.support import upload_files


def build_named_study(name):
    return replace(
        sweeps.fit_sweep(sweeps.build_square_grid(3), sweeps.make_shift_model(a=4, b=4), 20),
        name=name,
    )


@pytest.mark.browser
def test_two_guests_are_kept_apart(new_tab, tmp_path):
    build_named_study("The owner's secret").save(get_studies_directory() / "secret.mirror")
    build_named_study("For everyone").save(shared_path := tmp_path / "shared.mirror")
    build_named_study("Ann's own").save(tmp_path / "ann.mirror")
    original_bytes, log = shared_path.read_bytes(), tmp_path / "log"
    with serve_app(
        str(shared_path), "--host", "0.0.0.0", command=build_audited_command(log)
    ) as address:
        ann, bob = new_tab(address), new_tab(address)
        ann.open_page("Dimension")
        shared_study_id = ann.query["study"]
        ann.page.get_by_role("spinbutton").first.fill("4")
        ann.page.keyboard.press("Enter")
        ann.page.wait_for_function("location.search.includes('dimension=4')")
        ann.go_to_page("Data")
        assert "directory on this machine" not in ann.text
        ann.upload_files(tmp_path / "ann.mirror")
        ann.get_chart("overview")
        ann_study_id = ann.query["study"]
        ann.open_page(study=ann_study_id)
        assert "Ann's own" in ann.text.partition("Saved studies")[2]

        bob.open_page()
        assert "For everyone" in bob.text
        assert bob.page.get_by_role("button", name="Edit", exact=True).count() == 0
        assert "Ann's own" not in bob.text
        assert "secret" not in bob.text + ann.text
        for study in (ann_study_id, "secret", "../../secret"):
            bob.open_page("Mirror", study=study)
            assert "was not found" in bob.text
        bob.open_page("Dimension", study=shared_study_id)
        assert bob.page.get_by_role("spinbutton").first.input_value() != "4"
    assert shared_path.read_bytes() == original_bytes
    assert not log.exists()


@pytest.mark.parametrize(
    ("address", "hosts", "guest"),
    [
        ("127.0.0.1", ["localhost", "::1"], False),
        ("0.0.0.0", ["localhost"], True),
        (None, ["localhost"], True),
        ("127.0.0.1", ["localhost", "mirror.example"], True),
        ("127.0.0.1", [], True),
    ],
)
def test_a_server_is_for_guests_however_it_was_opened_up(monkeypatch, address, hosts, guest):
    options = {"server.address": address, "server.allowedHosts": hosts}
    monkeypatch.setattr(access.st, "get_option", options.get)
    assert access.is_guest() is guest


@pytest.mark.parametrize(
    ("model", "revision", "kept"),
    [
        ("sentence-transformers/all-MiniLM-L6-v2", "a" * 40, True),
        ("sentence-transformers/all-MiniLM-L6-v2", "files-00", False),
        ("someone/other", "a" * 40, False),
    ],
)
def test_an_uploaded_study_cannot_name_a_model(run_page, monkeypatch, model, revision, kept):
    monkeypatch.setattr(access, "is_guest", lambda: True)
    file = io.BytesIO()
    write_study(
        replace(build_named_study("mine"), embedder=EmbedderIdentity(model, revision, "")), file
    )
    app = upload_files(run_page, run_page("Data"), {"mine.mirror": file.getvalue()})
    (path,) = get_studies_directory().glob(f"guests/*/{app.session_state['view']['study']}.mirror")
    assert (mc.load(path).embedder is not None) is kept


def test_a_guest_is_offered_no_model(run_page, monkeypatch):
    table = sweeps.convert_to_table(
        sweeps.sample_responses(sweeps.build_square_grid(2), sweeps.make_shift_model(a=1), 5)
    )
    files = {"a.jsonl": table.to_json(orient="records", lines=True).encode()}
    for guest in (False, True):
        monkeypatch.setattr(access, "is_guest", lambda guest=guest: guest)
        app = upload_files(run_page, run_page("Data"), files)
        labels = " ".join(box.label for box in [*app.selectbox, *app.text_input])
        assert ("model" in labels, "directory" in labels) == (not guest, not guest)
