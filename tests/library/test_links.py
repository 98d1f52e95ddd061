"""Which URLs a text holds, and which hosts a list covers."""

import pytest

from wakeful.links import host_pattern, is_listed, normalized, urls_in


@pytest.mark.parametrize(
    ("text", "url"),
    [
        ("See https://Example.com:443/a#part.", "https://example.com/a"),
        ("(https://example.com/a_(b))", "https://example.com/a_(b)"),
        ("try example.com, please", "https://example.com/"),
        ("www.example.de", "https://www.example.de/"),
        ("example.de/page?", "http://example.de/page"),
    ],
)
def test_a_typed_url_is_found_as_it_would_be_sent(text, url):
    assert normalized(url) in urls_in(text, typed=True)


@pytest.mark.parametrize("text", ["notes.md", "run setup.sh", "me@example.com", "main.py:12"])
def test_a_file_name_or_an_address_is_no_url(text):
    assert list(urls_in(text, typed=True)) == []


@pytest.mark.parametrize(
    ("pattern", "url", "listed"),
    [
        ("Example.com", "https://example.com:8443/", True),
        ("example.com", "https://example.com.other.example/", False),
        ("*.example.com", "https://a.b.example.com/", True),
        ("*.example.com", "https://notexample.com/", False),
        ("127.0.0.1:8080", "http://127.0.0.1:8081/", False),
        ("::1", "http://[::1]:80/", True),
    ],
)
def test_a_pattern_covers_only_its_own_hosts(pattern, url, listed):
    assert is_listed(normalized(url), [host_pattern(pattern)]) is listed
