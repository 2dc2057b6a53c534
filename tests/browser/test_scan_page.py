import pytest

import fairpolicy
from tests.inference.subgroups import POLICY, table


@pytest.mark.parametrize(("gap", "says"), [(-0.3, "require one_vs_rest"), (0, "could have missed")])
def test_it_fits_a_phone_and_paper(gap, says, opened, serious_faults, printed):
    data = table(4000, 0, {"a": "u", "d": "u"}, gap).rename(columns={"d": "a_long_name" * 5})
    html = fairpolicy.parse(POLICY).scan(data, list(data)[:4]).to_html()
    for width in (375, 1280):
        page = opened(html, width)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert serious_faults(page) == []
    assert says in " ".join(" ".join(printed(page, "A4")).split())
