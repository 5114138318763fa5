"""Boot configuration in a script's here-documents. The findings are in fixtures/lint/here-documents/."""

from sample_projects import project


def test_a_script_that_writes_a_cloud_config_is_listed_as_a_script(lint):
    assert lint(project("lint/here-documents/cloud-config.sh")).files == {"cloud-config.sh": "script"}
