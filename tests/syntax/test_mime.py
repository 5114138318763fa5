"""The MIME parser against Python's, which is the one that cloud-init uses."""

import email

import pytest
from sample_projects import names_in, text_of

from cfgcheck.syntax.mime import parse_mime
from cfgcheck.text.mapped import FileText
from cfgcheck.text.source import Source


@pytest.mark.parametrize("name", names_in("mime"))
def test_the_parts_are_those_that_python_finds(name):
    text = text_of(f"mime/{name}")
    theirs = [part for part in email.message_from_string(text).walk() if not part.is_multipart()]
    ours = parse_mime(FileText(Source(name, text)))
    assert [(str(part.content_type or "text/plain"), part.body.raw.rstrip()) for part in ours] == [
        (part.get_content_type(), part.get_payload().rstrip()) for part in theirs
    ]
