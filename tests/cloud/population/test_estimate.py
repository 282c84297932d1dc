import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.special import expit, logit

from panthoot_cloud.errors import RefusedError
from panthoot_cloud.population.captures import SEXES, Capture, Survey
from panthoot_cloud.population.estimate import estimate
from panthoot_cloud.population.evidence import TooFewError
from panthoot_cloud.population.secr_files import read_surveys
from panthoot_cloud.population.simulation import Forest
from panthoot_cloud.population.summary import as_record, as_text, cautions

SMALL = Forest(columns=5, rows=5, occasions=12, g0=0.12)


@pytest.fixture(scope="module")
def survey():
    return SMALL.survey(1)


def seen(*captures):
    positions = np.array([[0, 0], [900, 0], [0, 900], [0, 0.0]])
    return Survey("ABCD", positions, np.ones((4, 9)), {Capture(*each) for each in captures})


@pytest.mark.parametrize("name", ["ocelots", "simulated-weeks", "stoats"])
@pytest.mark.parametrize("given", [True, False], ids=["given buffer", "chosen buffer"])
def test_the_figures_are_those_of_secr(data, name, given):
    folder = data / "surveys" / name
    secr = json.loads((folder / "secr.json").read_text())
    surveys = read_surveys(folder / "captures.txt", [folder / "traps.txt"])
    record = as_record(estimate(surveys, buffer=secr["buffer"] if given else None))
    for figure in ("density", "se", "lower", "upper", "g0", "sigma", "individuals"):
        assert record[figure] == pytest.approx(secr[figure], rel=0.002), figure


def test_the_fit_by_sex_is_the_maximum_of_the_full_likelihood_written_out_plainly():
    survey = replace(SMALL, columns=4, rows=3, occasions=4, g0=0.4, male_range=1.3).survey(2)
    usage = survey.usage * np.random.default_rng(0).uniform(0.5, 2, survey.usage.shape)
    survey = replace(survey, usage=usage, sexes={name: survey.sexes[name] for name in survey.individuals[5:]})
    found = estimate([survey], by_sex=True)
    mask = found.periods[0].surface.mask
    caught = np.zeros((len(survey.individuals), *usage.shape))
    individual, occasion, place = survey.histories
    caught[individual, place, occasion] = 1
    squares = cdist(survey.positions, mask.points, "sqeuclidean")[:, None]

    def cost(parameters):
        expected = histories = 0
        for sex, share, at in zip(SEXES, expit([parameters[1], -parameters[1]]), (2, 4), strict=True):
            g = expit(parameters[at]) * np.exp(-squares / (2 * np.exp(parameters[at + 1]) ** 2))
            missed = (1 - g) ** usage[:, :, None]
            logs = np.tensordot(caught, np.log(1 - missed + 1e-300)) + np.tensordot(1 - caught, np.log(missed))
            animals = np.exp(parameters[0]) * share * mask.cell_area
            fits = [survey.sexes.get(name, sex) == sex for name in survey.individuals]
            histories += animals * np.exp(logs).sum(axis=1) * fits
            expected += animals * (1 - missed.prod(axis=(0, 1))).sum()
        return expected - np.log(histories).sum()

    ours = [np.log(found.density.value), logit(found.sexes[0].share)]
    ours += [figure for each in found.sexes for figure in (logit(each.g0), np.log(each.sigma))]
    assert minimize(cost, ours).x == pytest.approx(ours, abs=0.002)
    steps = 1e-3 * np.eye(6)
    curvature = [
        [(cost(ours + a + b) - cost(ours + a - b) - cost(ours - a + b) + cost(ours - a - b)) / 4e-6 for b in steps]
        for a in steps
    ]
    spread = np.log(found.plain.upper / found.plain.value) / 1.96
    assert spread == pytest.approx(np.linalg.inv(curvature)[0, 0] ** 0.5, rel=0.005)


def test_males_that_range_further_are_found_to():
    females, males = estimate([Forest(male_range=1.6, density=3).survey(0)], by_sex=True).sexes
    assert (females.sigma, males.sigma) == pytest.approx((700, 1120), rel=0.1)
    assert females.share == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize(("party", "named"), [(1, 1), (5, 1), (5, 0.7)])
def test_intervals_hold_the_truth_for_lone_animals_and_for_parties(party, named):
    forest = replace(SMALL, density=3.5, party=party, named=named)
    found = [estimate([forest.survey(seed)]) for seed in range(60)]
    plain, widened = np.mean([[each.lower < 3.5 < each.upper for each in (it.plain, it.density)] for it in found], 0)
    assert np.mean([each.density.value for each in found]) == pytest.approx(3.5, rel=0.06)
    assert widened >= 0.88
    assert np.mean([each.party_size for each in found]) == pytest.approx(party, rel=0.2)
    assert plain == widened if party == 1 else plain < 0.8


def test_days_that_are_busy_everywhere_are_not_taken_for_parties():
    survey = replace(SMALL, density=4, g0=0.5, occasions=3, downtime=0).survey(0)
    assert estimate([replace(survey, usage=np.ones((25, 60)))]).party_size == 1


def test_five_copies_of_each_animal_are_no_more_certain_than_one(survey):
    copies = {each._replace(individual=f"{each.individual} {n}") for each in survey.captures for n in range(5)}
    one, five = estimate([survey]), estimate([replace(survey, captures=copies)])
    assert five.density[:2] == pytest.approx(one.density.times(5)[:2], rel=0.08)
    assert "travel in parties" in as_text(five)


def test_the_origin_the_order_and_the_unit_of_usage_do_not_matter(survey):
    moved = replace(
        survey,
        places=survey.places[::-1],
        positions=survey.positions[::-1] + np.array([684_100, 9_200_000]),
        usage=survey.usage[::-1] * 86_400,
    )
    assert estimate([moved]).density == pytest.approx(estimate([survey]).density, rel=0.005)


def test_empty_ground_between_distant_groups_of_cameras_is_not_surveyed(survey):
    twin = {Capture(f"{who}'", f"{place}'", occasion) for who, place, occasion in survey.captures}
    both = Survey(
        [*survey.places, *(f"{place}'" for place in survey.places)],
        np.vstack([survey.positions, survey.positions + 400_000]),
        np.vstack([survey.usage] * 2),
        survey.captures | twin,
    )
    one, two = estimate([survey]), estimate([both])
    assert (two.density.value, two.area) == pytest.approx((one.density.value, 2 * one.area), rel=0.02)


def test_a_survey_too_large_for_a_fine_mask_gets_a_coarser_one_before_it_is_refused(monkeypatch):
    busy = replace(SMALL, occasions=100).survey(0)
    fine = estimate([busy])
    cells = len(fine.periods[0].surface.mask.points) * fine.individuals
    monkeypatch.setattr("panthoot_cloud.population.buffer.MAX_CELLS", cells * 0.6)
    assert estimate([busy]).density == pytest.approx(fine.density, rel=0.01)
    monkeypatch.setattr("panthoot_cloud.population.buffer.MAX_CELLS", cells / 100)
    with pytest.raises(RefusedError, match="too many home ranges"):
        estimate([busy])


def test_periods_are_compared_with_the_first(survey):
    later = replace(replace(SMALL, density=0.5).survey(3), name="later")
    found = estimate([survey, survey, later, replace(survey, captures=set(), name="empty")])
    first, same, fewer, empty = found.periods
    assert first.change is None
    assert same.change.lower < same.change.value == pytest.approx(1)
    assert fewer.change.lower < 0.25 < fewer.change.upper < 1
    assert empty.density is None
    assert fewer.density.value < found.density.value < first.density.value
    assert "nobody was seen" in as_text(found)


def test_the_surface_adds_up_to_the_animals_and_puts_those_seen_near_the_cameras(survey):
    found = estimate([survey])
    surface = found.periods[0].surface
    assert surface.seen.sum() * surface.mask.cell_area == pytest.approx(found.individuals)
    assert (surface.seen + surface.unseen).sum() * surface.mask.cell_area == pytest.approx(found.animals().value)
    far = cdist(surface.mask.points, survey.positions).min(axis=1) > 3.5 * found.sigma
    assert surface.seen[far].max() < 0.1 < found.density.value - surface.unseen[~far].mean()
    assert found.animals(10) == found.density.times(10)
    assert "same density in all the outline" in cautions(found, 1000)[-1]


def test_a_short_buffer_is_reported_and_a_vast_one_changes_nothing(survey):
    chosen, short, vast = (estimate([survey], buffer=each) for each in (None, 800, 1e6))
    assert chosen.buffer >= 4 * chosen.sigma
    assert not cautions(chosen)
    assert short.better_buffer[1] == pytest.approx(chosen.density.value, rel=0.002)
    assert "800 m is too short" in cautions(short)[0]
    assert vast.density == pytest.approx(chosen.density, rel=0.002)


@pytest.mark.parametrize("buffer", [0, -5, 3, float("nan"), float("inf")])
def test_a_senseless_buffer_is_refused(survey, buffer):
    with pytest.raises(RefusedError, match="buffer"):
        estimate([survey], buffer=buffer)


def test_infants_are_left_out_unless_asked_for(survey):
    family = replace(survey, infants=set(survey.individuals[:4]))
    assert estimate([family]).individuals == len(survey.individuals) - 4
    assert "4 dependent infant(s)" in as_text(estimate([family]))
    assert estimate([family], infants=True).density == estimate([survey]).density


@pytest.mark.parametrize(
    ("captures", "missing"),
    [
        ([], r"5 individuals \(it has 0\)"),
        ([(who, "A", day) for day, who in enumerate("uvwxyz")], r"least 5 recaptures \(it has 0\)"),
        ([(who, "A", day) for who in "uvwxyz" for day in range(8)], r"new place \(it has 0\). Set cameras close"),
        ([(who, at, n) for n, who in enumerate("uvwxyz") for at in "AD"], r"new place \(it has 0\)"),
        ([(who, at, day) for who in "uvwxyz" for day, at in enumerate("AB")], r"5 recaptures \(it has 1\)"),
    ],
    ids=["nobody", "each once", "no moves", "two cameras on one tree", "one party"],
)
def test_a_refusal_says_what_is_missing(captures, missing):
    with pytest.raises(TooFewError, match=missing):
        estimate([seen(*captures)])


def test_animals_that_pass_every_camera_alike_give_no_density():
    everywhere = [(who, at, (n + day) % 9) for n, who in enumerate("uvwxyz") for day, at in enumerate("ABC")]
    with pytest.raises(TooFewError, match="how far the animals range"):
        estimate([seen(*everywhere)])


def test_an_estimate_by_sex_needs_both(survey):
    with pytest.raises(TooFewError, match="for males needs"):
        estimate([replace(survey, sexes=dict.fromkeys(survey.individuals, "female"))], by_sex=True)


def test_a_capture_needs_a_working_camera():
    with pytest.raises(RefusedError, match="u was seen at A on occasion 10"):
        seen(("u", "A", 9))
