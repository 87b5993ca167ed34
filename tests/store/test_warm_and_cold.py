"""The cache may change how long a check takes, and never what it concludes."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

SOURCE = """
import json, pathlib
import plugin, table

def price(n: int) -> int:
    '''
    >>> price(2)
    12
    '''
    rates = json.loads((pathlib.Path(__file__).parent / ("ra" + "tes.json")).read_text())
    return {expression}

def apart(n: int) -> int:
    return n + {added}
"""
FACTORS = 'rates["unit"] * table.FACTORS["tax"]'
EDITED = SOURCE.format(expression=f"{FACTORS} * n", added=1)
TEST = "from shop import price\n\ndef test_price():\n    assert price({}) == {}\n"
BASE = {
    "shop.py": SOURCE.format(expression=f"n * {FACTORS}", added=1),
    "table.py": "FACTORS = {}\n",
    "plugin.py": "import table\n\nvars(table)['FACTORS']['tax'] = 2\n",
    "rates.json": '{"unit": 3}\n',
}
# Each with whether `price` must then be checked again.
EDITS = {
    "a module imported for its effects": ({"plugin.py": BASE["plugin.py"].replace("2", "5")}, True),
    "a data file with a computed name": ({"rates.json": '{"unit": 4}\n'}, True),
    "a new test": ({"test_shop.py": TEST.format(1, 7)}, True),
    "reformatting": ({"shop.py": EDITED.replace("    return r", "    # Gross.\n    return  r")}, False),
    "reformatting another module": ({"plugin.py": BASE["plugin.py"].replace("'", '"')}, False),
    "another function": ({"shop.py": EDITED.replace("n + 1", "1 + n")}, False),
}
FILES = [
    *(files for files, _ in EDITS.values()),
    *({path: text} for path, text in BASE.items() if path != "shop.py"),
    {"shop.py": EDITED},
    {"test_shop.py": TEST.format(1, 6)},
]


def start(repo):
    repo.commit(BASE)
    repo.stage({"shop.py": EDITED})
    assert repo.check().verdicts == {"price": "passed"}
    return repo


def assert_agree(repo):
    warm, cold = repo.check(), repo.check("--no-cache")
    assert (warm.status, warm.verdicts) == (cold.status, cold.verdicts)
    return warm


@pytest.mark.parametrize("name", EDITS)
def test_a_pass_holds_only_while_what_it_read_is_the_same(repo, name):
    files, matters = EDITS[name]
    start(repo).stage(files)
    price = assert_agree(repo).functions["price"]
    assert (price["cached"], price["verdict"] == "passed") == (not matters, not matters)


def test_warm_and_cold_runs_agree_after_any_edits(make_repo, tmp_path):
    class Edits(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.repo = start(make_repo(Path(tempfile.mkdtemp(dir=tmp_path)).name))

        @rule(files=st.sampled_from(FILES))
        def edit(self, files):
            self.repo.stage(files)
            assert_agree(self.repo)

    quick = settings(
        max_examples=3, stateful_step_count=5, database=None, deadline=None, phases=[Phase.generate]
    )
    run_state_machine_as_test(seed(3)(Edits), settings=quick)
