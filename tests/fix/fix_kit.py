"""What the tests of `fix` share."""

import textwrap

TOTAL = textwrap.dedent('''\
    def total(n: int) -> int:
        """The sum of 1 to n.

        >>> total(3)
        6
        >>> total(10)
        55
        """
        result = 0
        for i in range(n + 1):
            result += i
        return result
    ''')
SHORT_TOTAL = TOTAL.replace("range(n + 1)", "range(n)")


def fix(repo, *args, **options):
    """With a budget that a busy machine does not use up."""
    return repo.verifybot("fix", "--format", "json", "--budget", "900", *args, timeout=900, **options)


def edited_lines(patch):
    return [line for line in patch.splitlines() if line[:1] in ("+", "-") and line[:3] not in ("+++", "---")]


def state(repo):
    """Every file's bytes, the index and HEAD."""
    files = {p: p.read_bytes() for p in repo.root.rglob("*") if p.is_file() and ".git" not in p.parts}
    return files, repo.git("ls-files", "--stage"), repo.git("rev-parse", "HEAD")
