"""The dashboard in headless Chromium, on a server with a key."""

import io
import json
import os
import subprocess
import zipfile
from pathlib import Path

import pytest
import yaml
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from api_tests.processes import PATIENCE_SECONDS, program
from api_tests.samples import photo
from api_tests.stack import BRIEF, ENDLESS, SINE, TINY, Stack
from tests.assays import write_molecules

KEY = "a-key-for-the-dashboard"
HOSTILE = ["<script>", "<img src=x onerror=alert(1)>", "$_{$"]
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("dashboard"), TASKLOOM_API_KEY=KEY) as stack:
        yield stack.serve()


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=1000 * PATIENCE_SECONDS / 2)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=OFFLINE)


@pytest.fixture
def stranger(browser, site):
    """A page with no key. It may raise no error, break no policy and call no other host."""
    faults = []

    def on_console(message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            faults.append(message.text)

    def on_request(request):
        if not request.url.removeprefix("blob:").startswith(site.url):
            faults.append(request.url)

    def on_dialog(dialog):
        if dialog.type != "confirm":
            faults.append(dialog.message)
        dialog.accept()

    with browser.new_context(base_url=site.url, viewport={"width": 1200, "height": 800}) as context:
        page = context.new_page()
        page.set_default_timeout(1000 * PATIENCE_SECONDS / 2)
        page.on("pageerror", faults.append)
        page.on("console", on_console)
        page.on("request", on_request)
        page.on("dialog", on_dialog)
        yield page
    assert not faults


@pytest.fixture
def page(stranger):
    stranger.add_init_script(f"sessionStorage.setItem('key', '{KEY}')")
    return stranger


def press(page, name):
    either = page.get_by_role("button", name=name, exact=True).or_(
        page.get_by_role("link", name=name, exact=True)
    )
    either.first.click()


def sees(page, text):
    expect(page.get_by_text(text).first).to_be_visible()


def inspect(page, name):
    """Every picture arrives, and the page fits a phone. TASKLOOM_SCREENSHOTS keeps both views."""
    expect(page.locator("[aria-busy]")).to_have_count(0)
    expect(page.locator(".plot:visible [role=alert]")).to_have_count(0)
    for width in (360, 1200):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        if folder := os.environ.get("TASKLOOM_SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{name}-{width}.png"), full_page=True)


def paste(page, route, spec):
    page.goto(f"/#/{route}/new")
    page.get_by_label("A spec").check()
    page.get_by_label("Spec", exact=True).fill(yaml.safe_dump(spec, sort_keys=False))
    press(page, "Start")


def upload(page, file):
    page.goto("/#/datasets")
    page.get_by_label("File").set_input_files(file)
    press(page, "Upload")


def shown_id(page, prefix):
    page.wait_for_url(f"**/{prefix}_*")
    return page.url.split("/")[-1]


def test_a_newcomer_enters_a_key_and_finds_the_way_by_keyboard(stranger):
    response = stranger.goto("/")
    assert "default-src 'none'" in response.headers["content-security-policy"]
    for key in ("wrong", KEY):
        expect(stranger.get_by_label("API key")).to_be_focused()
        stranger.keyboard.type(key)
        stranger.keyboard.press("Enter")
        sees(stranger, "valid key" if key == "wrong" else "Each job trains")
        inspect(stranger, f"key-{key == KEY}")
    stranger.keyboard.press("Tab")
    stranger.keyboard.press("Enter")
    expect(stranger.get_by_role("heading", name="New job")).to_be_visible()
    press(stranger, "Forget key")
    sees(stranger, "This server needs a key")


def test_a_table_goes_from_upload_to_generated_tasks(page, site, assays_csv):
    upload(page, assays_csv)
    sees(page, "Choose the roles above")
    page.get_by_label("Task", exact=True).select_option("assay")
    page.get_by_label("Target").select_option("buffer")
    expect(page.get_by_role("alert")).to_contain_text("buffer")
    page.get_by_label("Target").select_option("response")
    page.get_by_text("Leave columns out").click()
    page.get_by_role("group", name="Columns to ignore").get_by_label("day").check()
    sees(page, "2 inputs")
    inspect(page, "dataset")

    press(page, "Train on this data")
    page.get_by_label("Shots").fill("400")
    press(page, "Start")
    expect(page.get_by_role("alert")).to_contain_text("shots")
    inspect(page, "new-job")
    page.get_by_label("Shots").fill("6")
    page.get_by_label("Forecast along").select_option("dose")
    page.get_by_label("Steps").fill("40")
    page.get_by_label("Consistent MetaReg").check()
    page.get_by_label("Steps").press("Enter")
    job = site.ended(shown_id(page, "job"))
    spec = job["spec"]
    assert (spec["episode"]["shots"], spec["data"]["ignore"]) == (6, ["day"])
    assert spec["episode"]["order"] == "dose"
    assert spec["regularizers"][0]["kind"] == "cm"
    sees(page, job["result"]["verdict"])
    expect(page.locator(".bars li")).to_have_count(1 + len(job["result"]["baselines"]))
    assert spec["learner"]["kind"] == "auto"
    members = page.get_by_role("table").filter(has_text="Weight")
    expect(members.locator("tbody tr")).to_have_count(len(job["result"]["members"]))
    expect(members).to_contain_text("Attention")
    expect(page.locator(".plot img")).to_have_count(3)
    inspect(page, "job")

    press(page, "Generate tasks")
    expect(page.get_by_role("heading", name="Process up-sampler")).to_be_visible()
    expect(page.locator(".tiles strong").first).to_have_text(
        f"{job['result']['quality']['fidelity']:.2f}"
    )
    inspect(page, "upsampler")
    pictures = []
    for _ in range(2):
        with page.expect_response("**/plots/tasks*") as drawn:
            press(page, "Draw again")
        pictures.append(site.http.get(drawn.value.url).content)
    assert pictures[0] != pictures[1]
    with page.expect_download() as download:
        press(page, "Download")
    assert (
        download.value.path().read_bytes()
        == site.http.get(f"/upsamplers/{job['upsampler']}/file").content
    )


@pytest.mark.parametrize("route", ["upsampler", "model"])
def test_the_lines_to_copy_work(page, site, sine, route, monkeypatch):
    page.goto(f"/#/{route}s/{sine[route]}")
    expect(page.locator("pre")).to_have_count(2)
    inspect(page, f"sine-{route}")
    python, curl = page.locator("pre").all_inner_texts()
    assert KEY not in python + curl
    monkeypatch.setenv("TASKLOOM_API_KEY", KEY)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    names = {"support_x": [[0], [1]], "support_y": [0, 1], "x": [[2]]}
    exec(python, names)
    answer = json.loads(subprocess.run(curl, shell=True, capture_output=True, check=True).stdout)
    if route == "model":
        assert len(answer["y"]) == len(names["prediction"].y) == 1
    else:
        assert answer["tasks"][0]["query"]["y"] == pytest.approx(names["tasks"].query_y[0])


@pytest.fixture(scope="module")
def sine(site):
    return site.train(SINE)


def test_class_names_stay_text(page, site, tmp_path):
    names = [*HOSTILE, *(f"<b>{number}" for number in range(9))]
    with zipfile.ZipFile(file := tmp_path / "<i>photos.zip", "w") as archive:
        for kind, name in enumerate(names):
            for number in range(6):
                Image.fromarray(photo(kind, number)).save(content := io.BytesIO(), "PNG")
                archive.writestr(f"{name}/{number}.png", content.getvalue())
    upload(page, file)
    for text in ("<i>photos.zip", *HOSTILE[:2]):
        sees(page, text)
    inspect(page, "photos")
    assert page.locator("main script, main img, main b, main i").count() == 0

    data = {"dataset": shown_id(page, "data"), "image_size": 16, "split": {"test": HOSTILE[:2]}}
    paste(page, "jobs", BRIEF | {"data": data, "train": {"steps": 4, "batch": 2}})
    sees(page, site.ended(shown_id(page, "job"))["result"]["verdict"])
    page.get_by_text("The spec, with every default").click()
    expect(page.locator("pre")).to_contain_text("<script>")
    expect(page.locator(".plot img")).to_have_count(3)
    inspect(page, "photos-job")


def test_a_running_job_is_watched_cancelled_resumed_and_deleted(page, site):
    paste(page, "jobs", ENDLESS)
    id = shown_id(page, "job")
    try:
        step = page.get_by_text("of at most 10,000,000")
        expect(step).not_to_have_text(step.inner_text())
        expect(step).to_contain_text("left")
        expect(page.locator(".plot img")).to_be_visible()
        inspect(page, "running")
        page.context.set_offline(True)
        sees(page, "cannot be reached")
        page.context.set_offline(False)
        expect(page.get_by_role("alert")).to_have_count(0)
        press(page, "Cancel")
        sees(page, "Resume it to carry on")
        expect(page.get_by_role("button", name="Resume")).to_be_focused()
        page.keyboard.press("Enter")
        expect(page.get_by_role("button", name="Cancel")).to_be_visible()
        assert site.get(f"/jobs/{id}")["state"] in ("queued", "running")
        press(page, "Cancel")
    finally:
        site.cancel(id)
    press(page, "Delete")
    page.wait_for_url("**/jobs")
    page.goto(f"/#/jobs/{id}")
    sees(page, f"There is no job {id}")


def test_a_comparison_shows_its_differences(page, site):
    page.goto("/#/comparisons")
    sees(page, "No comparisons yet")
    press(page, "New comparison")
    page.get_by_label("Seeds").fill("2")
    inspect(page, "new-comparison")
    page.get_by_label("A spec").check()
    from_form = yaml.safe_load(page.get_by_label("Spec", exact=True).input_value())
    assert (list(from_form["variants"]), from_form["seeds"]) == (["none", "atu"], [0, 1])

    variants = {"constructor": {}, HOSTILE[1]: {"learner": {"kind": "maml"}}}
    paste(page, "comparisons", {"base": TINY, "variants": variants, "seeds": [0]})
    id = shown_id(page, "comparison")
    expect(page.locator(".plot img")).to_be_visible()
    sees(page, site.get(f"/comparisons/{id}")["result"]["verdict"])
    inspect(page, "comparison")


def test_failures_say_what_went_wrong(page, site, tmp_path):
    (file := tmp_path / "broken.zip").write_text("not a zip")
    upload(page, file)
    expect(page.get_by_role("alert")).to_contain_text("zip")
    paste(page, "jobs", TINY | {"learner": {"kind": "maml"}, "train": {"lr": 1e6}})
    sees(page, site.ended(shown_id(page, "job"), "failed")["error"]["message"][1:])
    inspect(page, "failed")


def test_every_list_shows_its_rows(page, sine):
    page.goto("/")
    for name in ("Jobs", "Up-samplers", "Models", "Workers"):
        press(page, name)
        expect(page.get_by_role("heading", name=name)).to_be_visible()
        expect(page.locator("tbody tr").first).to_be_visible()
        inspect(page, name.lower())


def test_pictures_need_the_key_and_their_subject(site):
    job = site.train(
        SINE | {"learner": None, "augment": {"kind": "tu", "warmup": 20}, "regularizers": []}
    )
    tasks = f"/upsamplers/{job['upsampler']}/plots/tasks"
    assert Image.open(io.BytesIO(site.http.get(tasks).content)).format == "PNG"
    assert site.client(None).get(tasks).status_code == 401
    assert site.client(None).get("/assets/..%2F__init__.py").status_code == 404
    assert site.http.get(f"/jobs/{job['id']}/plots/fit").status_code == 409
    site.http.delete(f"/jobs/{job['id']}")
    assert site.http.get(tasks).status_code == 409


def test_active_molecules_go_from_upload_to_a_suggestion(page, site, tmp_path):
    upload(page, write_molecules(tmp_path / "molecules.csv"))
    page.get_by_label("The same labels in every task").check()
    page.get_by_label("Assay", exact=True).first.select_option("assay")
    page.get_by_label("Outcome", exact=True).select_option("outcome")
    page.get_by_text("Leave columns out").click()
    page.get_by_role("group", name="Columns to ignore").get_by_label("pIC50").check()
    page.get_by_text("Molecules and text").click()
    page.get_by_role("group", name="Columns of SMILES").get_by_label("smiles").check()
    sees(page, "1 input")
    inspect(page, "molecules")

    press(page, "Train on this data")
    expect(page.get_by_label("Ways")).to_be_hidden()
    page.get_by_label("A spec").check()
    spec = yaml.safe_load(page.get_by_label("Spec", exact=True).input_value())
    brief = {"learner": {"kind": "fixed_kernel"}, "evaluate": {"episodes": 10}}
    page.get_by_label("Spec", exact=True).fill(yaml.safe_dump(spec | brief))
    press(page, "Start")
    job = site.ended(shown_id(page, "job"))
    sees(page, "AUROC on held-out tasks")

    page.goto(f"/#/models/{job['model']}")
    page.get_by_label("Measured").fill("Clc1ccc(O)cc1\tactive\nCCCCCCN\tinactive")
    page.get_by_label("Candidates").fill("CCCCCN\nBrc1ccc(O)cc1")
    press(page, "Suggest")
    expect(page.get_by_role("cell", name="Brc1ccc(O)cc1")).to_be_visible()
    inspect(page, "suggest")
