import openpyxl
import pytest

from panthoot_cloud.population.captures import Capture
from panthoot_cloud.population.secr_files import read_surveys
from panthoot_core.errors import PanthootError

CAPTURES = "s Zoé 1 A\ns Zoé 3 B\ns 007 2 B\n"
TRAPS = "A 0 -100.5 1 0 1\nB 800 0 0 1 1\n"


@pytest.fixture
def read(tmp_path):
    def run(captures=CAPTURES, *traps, encoding="utf-8"):
        paths = [tmp_path / "captures.txt", *(tmp_path / f"traps{n or ''}.txt" for n in range(len(traps) or 1))]
        for path, text in zip(paths, (captures, *(traps or [TRAPS])), strict=True):
            path.write_bytes(text.encode(encoding))
        return read_surveys(paths[0], paths[1:])

    return run


def assert_is_the_survey(surveys):
    [survey] = surveys
    assert survey.captures == {Capture("Zoé", "A", 0), Capture("Zoé", "B", 2), Capture("007", "B", 1)}
    assert survey.positions.tolist() == [[0, -100.5], [800, 0]]
    assert survey.usage.tolist() == [[1, 0, 1], [0, 1, 1]]


@pytest.mark.parametrize(
    "captures",
    [
        "# session ID occasion detector\n\n  s   Zoé 1 A  # at dusk, wet\r\ns Zoé 3 B\rs 007 2 B",
        CAPTURES + CAPTURES,
        CAPTURES + "s Zoe\N{COMBINING ACUTE ACCENT} 1 \N{FULLWIDTH LATIN CAPITAL LETTER A}\n",
        CAPTURES + "s NONE 3 0\n",
        *(CAPTURES.replace(" ", separator) for separator in (",", ", ", ";", "\t", "\t\t", "\N{NO-BREAK SPACE}")),
        "Survey of 2026,,,\n,,,\nSession,ID,Occasion,Detector\n" + CAPTURES.replace(" ", ","),
        '"","Trap ID","Occasion","Animal"\n"1","A",1,"Zoé"\n"2","B",3.0,"Zoé"\n"3","B",2,"007"\n',
        '"s" "Zoé" 1 "A"\n"s" "Zoé" 3 "B"\n"s" "007" 2 "B"\n',
        "s Zoé 1 0 -100.5\ns Zoé 3 800 0\ns 007 2 800.0 0\n",
    ],
)
def test_captures_are_read_however_they_are_written(read, captures):
    assert_is_the_survey(read(captures))


@pytest.mark.parametrize(
    "traps",
    [
        "A 0 -100.5 101\nB 800 0 011\n",
        "A 0 -100.5 10 1 / ridge 4\nB 8e2 0 01 1/swamp 2\n",
        "A\t0\t-100.5\t1 0 1\nB\t800\t0\t0 1 1\n",
        "A\t0 -100.5\t1\t0\t1\nB\t800 0\t0\t1\t1\n",
        "Detector;X (m);Y (m);1;2;3\nA;0;-100,5;1;0;1\nB;800;0;0;1;1\n",
        "A 0,0 -100,5 1,0 0,0 1,0\nB 800,0 0,0 0,0 1,0 1,0\n",
        "#id,x,y\nA,0,-100.5,1,0,1,/,ridge,,\nB,800,0,0,1,1,/,swamp,,\n",
        "station,northing,easting,usage\nA,-100.5,0,101\nB,0,800,011\n",
        '"x" "y" "u"\n"A" 0 -100.5 "101"\n"B" 800 0 "011"\n',
    ],
)
def test_traps_are_read_however_they_are_written(read, traps):
    assert_is_the_survey(read(CAPTURES, traps))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_from_windows_are_read(read, encoding):
    assert_is_the_survey(read(encoding=encoding))


def test_a_workbook_is_read(tmp_path):
    book = openpyxl.Workbook()
    for row in (["trapID", "x", "y"], ["A", 0, -100.5, 1, 0, 1], ["B", 800, 0, 0, 1, 1]):
        book.active.append(row)
    book.save(tmp_path / "traps.xlsx")
    (tmp_path / "captures.txt").write_text(CAPTURES, encoding="utf-8")
    assert_is_the_survey(read_surveys(tmp_path / "captures.txt", [tmp_path / "traps.xlsx"]))


def test_ten_days_of_usage_are_not_two_occasions(read):
    [survey] = read(CAPTURES, "A 0 0 10 10 10\nB 800 0 10 10 11\n")
    assert survey.usage.tolist() == [[10, 10, 10], [10, 10, 11]]


def test_sessions_have_their_own_occasions_and_may_have_their_own_traps(read):
    captures = "y10 u 2 C\ny9 u 1 A\ny9 NONE 5 0\n"
    early, late = read(captures, "A 0 0\nB 800 0\n", "C 0 0\nD 0 500\nE 0 900\n")
    assert [(each.name, each.usage.shape) for each in (early, late)] == [("y9", (2, 5)), ("y10", (3, 2))]


def test_sessions_are_kept_apart_under_any_heading(read):
    assert [each.name for each in read("Campagne,ID,Occasion,Trap\nwet,u,1,A\ndry,u,3,A\n")] == ["dry", "wet"]


def test_sex_and_infancy_are_found_among_the_covariates(read):
    [survey] = read("s u 1 A adult NA\ns u 3 B adult F\ns v 2 B Infant male\ns w 2 B adult ?\n")
    assert (survey.sexes, survey.infants) == ({"u": "female", "v": "male"}, {"v"})


@pytest.mark.parametrize(
    ("captures", "traps", "message"),
    [
        ("# nothing\n", TRAPS, "has no captures"),
        ("s u l A\n" + CAPTURES, TRAPS, "line 1: the occasion 'l' is not a number"),
        ("s u 0 A\n", TRAPS, "from 1 to 3"),
        ("s u 4 A\n", TRAPS, "from 1 to 3, for which .*traps.txt has usage"),
        ("s u 20260301 A\n", "A 0 0\nB 800 0", "from 1 to 20000"),
        (CAPTURES + "s u 1 Q\n", TRAPS, "line 4: .* has no detector 'Q'"),
        ("s u 1\n", TRAPS, "the detector is missing"),
        ("s u 2 A\n", TRAPS, "A did not work on occasion 2"),
        (CAPTURES + "s zoé 1 A\n", TRAPS, "line 4: is the individual 'zoé' the same as 'Zoé'"),
        (CAPTURES + "s. u 1 A\n", TRAPS, "is the session 's.' the same as 's'"),
        ("s NA 1 A\n", TRAPS, "names no individual"),
        ("s u 1 5 5\n", TRAPS, "at these coordinates"),
        ("s u 1 A F\ns u 3 A M\n", TRAPS, "u is male here, and female"),
        (CAPTURES, TRAPS + "A 5 5 1 1 1\n", "line 3: the detector A is listed twice"),
        (CAPTURES, TRAPS + "C 5 5 1 1\n", "line 3: this has usage for 2 occasions"),
        (CAPTURES, TRAPS + "C 5 5 1 -1 1\n", "negative"),
        (CAPTURES, "A,0,0,1,,1\nB,800,0,,1,1\n", "usage is empty"),
        (CAPTURES, TRAPS + "C nan 5 1 1 1\n", "not a number"),
        (CAPTURES, "A 0 0 ridge\nB 800 0 swamp\n", "put / before covariates"),
        (CAPTURES, "A;1,200;0\nB;800;0\n", "decimals or thousands"),
        (CAPTURES, "A -7.34 5.86\nB -7.35 5.87\n", "degrees or kilometres"),
        (TRAPS, CAPTURES, "traps.txt, line 1: the x 'Zoé' is not a number"),
    ],
)
def test_a_fault_is_named_with_its_line(read, captures, traps, message):
    with pytest.raises(PanthootError, match=message):
        read(captures, traps)
