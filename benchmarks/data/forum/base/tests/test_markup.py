from boards import markup


def test_bold_and_mentions():
    assert markup.render("**Hi** @bob") == '<p><strong>Hi</strong> <a href="/members/bob/">@bob</a></p>'


def test_html_is_escaped():
    assert markup.render("<i>hi</i>") == "<p>&lt;i&gt;hi&lt;/i&gt;</p>"


def test_addresses_are_not_mentions():
    assert markup.mentions("Write to bob@example.com or ask @alice") == {"alice"}


def test_excerpt():
    assert markup.excerpt("**Slugs** ate all my lettuces", 16) == "Slugs ate all…"
