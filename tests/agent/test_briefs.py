"""What the model is shown of a change. No code is run."""

from hypothesis import given, seed, settings
from hypothesis import strategies as st

from verifybot_hook import Config, changes
from verifybot_hook.agent import subjects
from verifybot_hook.agent.analysis import ROOM, Analysis
from verifybot_hook.agent.edits import marked
from verifybot_hook.evidence import Evidence
from verifybot_hook.worker.values.texts import differing_parts


def briefs(repo, before, after):
    repo.commit(before)
    repo.stage(after)
    change = changes.staged(repo.root, Config())
    groups = subjects.choose(change, is_application=False)
    return [Analysis(change, group.targets).brief(Evidence(), "") for group in groups]


def test_an_edit_deep_in_a_long_function_is_shown_with_the_conditions_around_it(repo):
    options = "".join(f"@option('--flag-{n}', help='One of very many options')\n" for n in range(80))
    steps = "".join(f"        total += weigh(items, {n}, 'a long argument')\n" for n in range(150))
    source = f"{options}def run(items, total):\n    if items and total:\n{steps}    return total\n"
    [brief] = briefs(repo, {"m.py": source}, {"m.py": source.replace("items, 99,", "items, -99,")})
    assert "+        total += weigh(items, -99," in brief and "-        total += weigh(items, 99," in brief
    assert "if items and total:" in brief and "def run(items, total):" in brief
    assert "cut ..." not in brief and len(brief) < ROOM


def test_a_new_file_is_one_request_that_shows_it_once(repo):
    source = "LIMIT = 3\n" + "".join(f"\ndef step_{n}(x):\n    return x + {n}\n" for n in range(4))
    [brief] = briefs(repo, {"README.md": "A project.\n"}, {"m.py": source})
    assert source in brief and brief.count("def step_2") == 1


def test_it_shows_an_edited_template_and_the_real_callers_and_no_namesake(repo):
    cart = "class Cart:\n    def total(self):\n        return render('cart.html', 1)\n"
    files = {
        "cart.py": cart,
        "cart.html": "<p>{{ total }}</p>\n",
        "till.py": "from cart import Cart\n\ndef pay(cart: Cart):\n    return cart.total() + 1\n",
        "votes.py": "class Poll:\n    def total(self):\n        return 0\n\n"
        "def tally(poll):\n    return poll.total()\n",
        "docs/voting.md": "A poll counts one vote for every member.\n",
        "docs/cart.md": "`total()` is in cents.\n",
    }
    [brief] = briefs(repo, files, {"cart.py": cart.replace("1", "2"), "cart.html": "<p>{{ sum }}</p>\n"})
    assert "+<p>{{ sum }}</p>" in brief and "cart.total() + 1" in brief and "is in cents" in brief
    assert "tally" not in brief and "one vote" not in brief


LINES = st.lists(st.sampled_from(["a = 1", "if a:", "    b = 2", "    return b", "c = 3"]), max_size=60)


@seed(1)
@settings(max_examples=100, database=None, deadline=None)
@given(LINES, LINES, st.integers(0, 3))
def test_no_new_line_is_left_out_however_little_context_there_is(old, new, context):
    whole, short = (marked("\n".join(old), "\n".join(new), room).split("\n") for room in (None, context))
    assert [row[1:] for row in whole if row[:1] in ("+", " ")] == new
    assert [row for row in short if row[:1] == "+"] == [row for row in whole if row[:1] == "+"]


def test_two_long_values_are_shown_where_they_differ():
    one, other = differing_parts(*(f"{'x' * 900} {word} {'y' * 900}" for word in ("five", "six")))
    assert " five " in one and " six " in other and len(one) < 100
    assert differing_parts("1", "2") == ("1", "2")


def test_a_template_that_still_reads_a_renamed_field_is_shown(repo):
    post = "class Post:\n    edited_at = None\n\n    def touch(self, now):\n        self.edited_at = now\n"
    files = {
        "posts.py": post,
        "post.html": "<p>\n{{ post.edited_at }}\n",
        "page.html": "{{ page.edited_at }}",
    }
    [brief] = briefs(repo, files, {"posts.py": post.replace("edited_at", "changed_at")})
    assert "post.html: {{ post.edited_at }}" in brief and "page.html" not in brief


def test_a_template_goes_with_an_edited_function_only_if_it_names_it(repo):
    post = "class Post:\n    def age(self):\n        return 1\n"
    repo.commit({"posts.py": post, "templates/post.html": "<p>", "templates/about.html": "<p>"})
    edits = {"templates/post.html": "<p>{{ post.age }}", "templates/about.html": "<p>Of any age"}
    repo.stage({"posts.py": post.replace("1", "2"), **edits})
    groups = subjects.choose(changes.staged(repo.root, Config()), is_application=True)
    paths = [[target.new.path for target in group.targets] for group in groups]
    assert paths == [["posts.py", "templates/post.html"], ["templates/about.html"]]
