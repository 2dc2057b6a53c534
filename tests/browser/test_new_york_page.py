from pathlib import Path

FACTS = Path(__file__).parents[1] / "samples" / "audit-facts-1.toml"
RACES = ["Native Hawaiian or Pacific Islander (Not Hispanic or Latino)", "Long" * 40, "白人"]
RACES += ["من أصل لاتيني", "Asian", "Black or African American", "Two or More Races"]
CUT_OFF = """() => [...document.querySelectorAll('main *')].filter(
    each => each.getBoundingClientRect().right > innerWidth
        || (each.clientWidth && each.scrollWidth > each.clientWidth + 1)).length"""


def test_the_summary_is_whole_on_screen_and_on_paper(cli, write, opened, serious_faults, printed):
    cells = [(sex, race) for sex in ("Female", "Male") for race in RACES]
    rows = [f"{sex},{race},1000000,{401_001 + at}" for at, (sex, race) in enumerate(cells)]
    data = write("d.csv", "\n".join(["sex,race,n,k", *rows]))
    flags = ["--count", "n", "--selected", "k", "--format", "ll144", "--about", FACTS]
    expected = ", ".join(f'"{race}"' for race in RACES)
    policy = write("audit.fair", f"{cli('list', 'nyc-ll144').out}expect race in {expected}")
    html = cli("check", policy, data, *flags).out
    for width in (375, 1280):
        page = opened(html, width)
        assert page.evaluate(CUT_OFF) == 0
        assert serious_faults(page) == []
    for paper in ("A4", "Letter"):
        sheets = printed(page, paper)
        assert len(sheets) <= 3
        assert all(f"401,{at:03}" in "".join(sheets) for at in range(1, 15))
        assert "March 1, 2025" in sheets[-1]
