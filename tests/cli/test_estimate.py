import json

import pytest
from typer.testing import CliRunner

from panthoot.main import app
from panthoot_cloud.population.estimate import estimate
from panthoot_cloud.population.simulation import Forest


def test_the_command_gives_the_estimate_of_the_survey_in_its_files(tmp_path):
    survey = Forest(columns=5, rows=5).survey(0)
    captures, traps, outline = (tmp_path / name for name in ("captures.txt", "traps.txt", "reserve.geojson"))
    captures.write_text("".join(f"s {who} {day + 1} {at} {survey.sexes[who]}\n" for who, at, day in survey.captures))
    rows = zip(survey.places, survey.positions.tolist(), survey.usage.tolist(), strict=True)
    traps.write_text("".join(" ".join(map(str, [place, *at, *usage])) + "\n" for place, at, usage in rows))
    outline.write_text(json.dumps({"type": "Polygon", "coordinates": [[[0, 0], [0.1, 0], [0.1, 0.1], [0, 0.1]]]}))

    def run(*options):
        arguments = ["estimate", "density", "--captures", captures, "--traps", traps, *options]
        return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout

    record = json.loads(run("--buffer", 3000, "--by-sex", "--outline", outline, "--json"))
    expected = estimate([survey], buffer=3000, by_sex=True)
    assert [record[key] for key in ("density", "se", "lower", "upper")] == pytest.approx(expected.density)
    assert [each["sigma"] for each in record["sexes"]] == pytest.approx([each.sigma for each in expected.sexes])
    assert record["animals"]["value"] == pytest.approx(123.1 * record["density"], rel=1e-3)
    assert f"{estimate([survey]).density.value:.3g} animals a km²" in run()
