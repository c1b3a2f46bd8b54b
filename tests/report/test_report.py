"""The HTML report, its plots, and results in a notebook."""

import base64
import csv
import functools
import html
import http.server
import re
import shutil
import subprocess
import sys
import threading
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure

import symgbic
from tests.support import ROOT, data_file, refusal, run, run_json

KICKS = (ROOT / "examples" / "horse_kicks.csv", "--family", "poisson", "--y", "deaths")
LABELS = ["<script>document.title='ran'</script>", "=1+1", r"$\frac$", "a&b\x01", "東京"]
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


def words(page):
    return html.unescape(re.sub(r"<[^>]*>", " ", page.partition("<main>")[2]))


def pictures(page):
    """The text in each, which must be well-formed."""
    images = map(base64.b64decode, re.findall(r'base64,([^"]*)', page))
    return ["".join(ElementTree.fromstring(image).itertext()) for image in images]


def written(folder, module, groups, **options):
    symgbic.write_report(module, groups, folder / "page.html", **options)
    return (folder / "page.html").read_text("utf-8")


def new_axes():
    return Figure().subplots()


@pytest.fixture(scope="module")
def poisson():
    return symgbic.build("poisson")


@pytest.fixture(scope="module")
def labelled(poisson):
    return poisson.summarize([0, 3, 12, 7, 25], LABELS, exposure=[2, 1, 4, 1, 3])


def test_the_page_has_the_commands_figures(tmp_path):
    options, path = (*KICKS, "--group", "corps", "--null", "0"), tmp_path / "a.html"
    fields = run_json("evidence", *options, "--report", path)
    assert fields == run_json("evidence", *options)
    page = path.read_text("utf-8")
    text = words(page).replace("−", "-")
    assert fields["verdict"] in text
    for name in (
        "exact",
        "pooled",
        "null",
        "log_bf_pooled",
        "log_bf_mean",
        "gbic",
        "laplace",
        "bic",
    ):
        assert f" {fields[name]:.3f} " in text
    for row in run_json("posterior", *options)["groups"]:
        cells = "{group} 20 {raw_y:.2f} {median_y:.2f} {lower_y:.2f} to {upper_y:.2f}".format(**row)
        assert cells in " ".join(text.split())
    assert len(pictures(page)) == 5
    assert str(ROOT) not in page


def test_contrasts_are_in_the_text_the_csv_and_the_page(tmp_path):
    data = data_file(tmp_path, "arm,pain", "new,1.5", "new,4", "new,2", "old,5", "old,7", "old,4")
    job = data, "--family=normal", "--y=pain", "--group=arm", "--versus=old", "--margin=1"
    fields = run_json("posterior", *job, "--csv", tmp_path / "a.csv")
    (found,), text = fields["contrasts"], run("posterior", *job)[1]
    assert run("evidence", *job, "--report", tmp_path / "a.html")[0] == 0
    page = words((tmp_path / "a.html").read_text("utf-8"))
    for shown in text, page.partition("Methods")[0].replace("−", "-"):
        assert "The mean of pain, against old." in shown
        assert "{probability_greater:.3f} {probability_within:.3f}".format(**found) in " ".join(
            shown.split()
        )
        for name in ("overall", "new_group"):
            assert f" {fields[name]['median']:.2f} " in shown
        assert not re.search("[θαβ]|alpha|95%", shown)
    assert "half-Cauchy prior with scale 0.5" in page
    assert "has a flat prior" in page
    assert "alpha" in run("posterior", *job, "--details")[1]
    with (tmp_path / "a.csv").open(newline="") as file:
        new, old = csv.DictReader(file)
    assert (float(new["difference"]), old["difference"]) == (found["difference"]["median"], "")
    assert "Add --report" in refusal("evidence", *job)
    assert "Did you mean 'old'" in refusal("posterior", *job, "--versus=olde")


def test_a_shared_unknown_has_no_gbic(tmp_path):
    normal = symgbic.build("normal")
    groups = normal.summarize([4.1, 5.0, 4.6, 6.2, 6.9, 5.8, 5.1, 4.4, 5.5], list("aaabbbccc"))
    text = words(written(tmp_path, normal, groups))
    assert "This is left out, because the approximations take sigma as known" in text
    assert "improper prior 1/sigma" in text
    assert "None" not in text


def test_several_statistics_are_named(tmp_path):
    categorical = symgbic.build("categorical")
    groups = categorical.summarize(list("aaabcabbbc"), list("xxxxxyyyyy"))
    text = " ".join(words(written(tmp_path, categorical, groups)).split())
    assert "The share of “b”. group n raw median 90% interval rank y 5 0.60 " in text


def test_one_group_has_no_heterogeneity(tmp_path, poisson):
    text = words(written(tmp_path, poisson, poisson.summarize([3, 4], ["a", "a"])))
    assert "only one group" in text
    assert text.count("cannot show a difference") == 2


def test_a_general_model_has_no_shrunken_estimates(tmp_path):
    data, path = data_file(tmp_path, "y,g", "1,a", "2,a", "4,b", "4.5,b"), tmp_path / "a.html"
    options = ("--family", ROOT / "examples" / "cauchy.toml", "--y", "y", "--group", "g")
    assert run("evidence", data, *options, "--report", path)[0] == 0
    text = " ".join(words(path.read_text("utf-8")).split())
    assert "Shrunken estimates need a conjugate prior" in text
    assert "a 1.50 b 4.25" in text


def test_the_page_stays_small(tmp_path, poisson):
    random = np.random.default_rng(0)
    exposure = random.integers(1, 9, 100_000)
    counts = random.poisson(exposure * random.gamma(4, 0.5, len(exposure)))
    page = written(tmp_path, poisson, poisson.summarize(counts, exposure=exposure))
    assert len(page.encode()) < 300_000
    assert "2,000 of 100,000 drawn" in pictures(page)[0]


def test_a_bad_place_is_refused_before_the_data_are_read(tmp_path, monkeypatch):
    data = tmp_path / "data.html"
    data.write_text("not a table")
    command = ("evidence", data, "--family", "poisson", "--y", "y", "--report")
    assert "is the data file" in refusal(*command, data)
    assert "folder does not exist" in refusal(*command, tmp_path / "no" / "a.html")
    assert "it is a folder" in refusal(*command, tmp_path)
    assert "End its name in .html" in refusal(*command, tmp_path / "other.csv")
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert "pip install matplotlib" in refusal(*command, tmp_path / "a.html")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["not a table"]


@pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed")
def test_in_a_browser_labels_stay_text_and_nothing_is_fetched(tmp_path, poisson):
    requests = []

    class Recorder(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    def shown(page):
        path = tmp_path / "shown.html"
        path.write_text(page, "utf-8")
        quiet = ("--disable-background-networking", "--no-proxy-server", "--disable-gpu")
        command = [CHROMIUM, "--headless", "--no-sandbox", f"--user-data-dir={tmp_path}/profile"]
        command += [*quiet, "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        command += ["--dump-dom", path.as_uri()]
        return subprocess.run(command, capture_output=True, timeout=90, check=True).stdout.decode()

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Recorder) as server:
        threading.Thread(target=functools.partial(server.serve_forever, 0.01)).start()
        try:
            image = f'<img src="http://127.0.0.1:{server.server_port}/{{}}">'.format
            labels = [*LABELS[:2], image("label")]
            page = written(tmp_path, poisson, poisson.summarize([0, 3, 12], labels))
            # Without the page's policy, which would hide a fault. The control shows that a
            # request would be seen.
            bare, found = re.subn(r'<meta http-equiv="Content-Security-Policy"[^>]*>', "", page)
            document = shown(bare.replace("</main>", f"</main>{image('control')}"))
        finally:
            server.shutdown()
    assert (found, requests) == (1, ["/control"])
    cells = [*map(html.unescape, re.findall(r'<th scope="row">([^<]*)</th>', document))]
    assert set(labels) <= set(cells)
    assert "<script" not in document
    assert "<title>Do the groups differ?" in document
    assert {*re.findall(r"<[^<>]*(?:src|href)=\"(\w+):", document.partition("</main>")[0])} == {
        "data"
    }


def test_labels_stay_text_in_the_pictures(tmp_path, poisson, labelled):
    first = pictures(written(tmp_path, poisson, labelled))[0]
    for label in ("<script>doc", "=1+1", r"$\frac$", "a&b", "東京"):
        assert label in first


def test_the_plots_show_the_results(poisson, labelled):
    posterior, result = poisson.posterior(labelled), poisson.evidence(labelled)
    raw, shrunken = symgbic.plots.estimates(posterior, new_axes()).lines
    assert raw.get_xdata() == pytest.approx([0, 3, 3, 7, 25 / 3])
    assert shrunken.get_xdata() == pytest.approx(np.sort(posterior.groups["median_y"]))
    inside, whole = symgbic.plots.heterogeneity(posterior, new_axes()).patches
    for steps, mass in (inside, 0.9), (whole, 1):
        density, edges, _ = steps.get_data()
        assert density @ np.diff(edges) == pytest.approx(mass, abs=0.02)
    curve = symgbic.plots.sensitivity(posterior, new_axes()).lines[0]
    assert dict(curve.get_xydata())[0.5] == pytest.approx(result.log_bf_pooled)
    bars = symgbic.plots.errors(result, new_axes()).patches
    expected = np.array([result.laplace, result.gbic, result.bic]) - result.exact
    assert [bar.get_width() for bar in bars] == pytest.approx(expected)


def test_a_plot_refuses_another_result(poisson, labelled):
    with pytest.raises(symgbic.InputError, match=r"posterior\(\), not ConjugateEvidence"):
        symgbic.plots.estimates(poisson.evidence(labelled))
    with pytest.raises(symgbic.InputError, match="no component 2"):
        symgbic.plots.shrinkage(poisson.posterior(labelled), component=2)


def test_results_are_tables_in_a_notebook(poisson, labelled):
    import statsmodels.api as sm

    random, name = np.random.default_rng(0), "<b>x"
    x, noise, arm = *random.normal(size=(2, 40)), np.arange(40) % 2
    result, y = poisson.evidence(labelled), x + noise
    fit = symgbic.ebic(sm.OLS(y, sm.add_constant(x)).fit())
    cases = [
        (result, f"{result.exact:.6g}"),
        (poisson.posterior(labelled), LABELS[0]),
        (poisson.check(labelled), "GBIC cannot be trusted"),
        (fit, "x1"),
        (symgbic.compare({name: fit, "again": fit}), name),
        (symgbic.compare({name: result}, pooled=True), name),
        (symgbic.regress(y, {name: x}, arm), name),
        (symgbic.select({"y": y, name: x}, "y"), name),
        (symgbic.screen({name: x > 0}, arm), name),
    ]
    for each, expected in cases:
        # HTML takes a control character, but XML does not.
        tree = ElementTree.fromstring(f"<div>{each._repr_html_()}</div>".replace("\x01", ""))
        assert tree.find(".//td") is not None
        assert expected in "".join(tree.itertext())
