from pathlib import Path

from cfgcheck.api import lint

RULES = Path(__file__).with_name("acme.py")


def test_an_image_from_elsewhere_is_reported():
    user_data = "#cloud-config\nruncmd:\n  - docker run -d nginx:1.27\n"
    findings = lint(contents={"web.yaml": user_data}, rules=[RULES], select=["acme"])
    assert [(finding.rule, finding.line) for finding in findings] == [("image-not-from-mirror", 3)]
