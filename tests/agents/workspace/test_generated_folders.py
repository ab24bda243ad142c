"""What a command installs or builds in a project with no .gitignore is not part of the work."""

from tests.support.workspaces import accepted_names, deliver


def test_a_virtual_environment_is_never_merged_but_a_fixture_that_looks_like_one_is(acme, project, take):
    hands = take()
    hands.run_command(
        "python3 -m venv --without-pip api/env && mkdir target fixture && "
        "touch target/CACHEDIR.TAG target/.rustc_info.json fixture/pyvenv.cfg api/env.py"
    )
    deliver(acme, hands)
    assert [name for name in accepted_names(project) if "/" in name] == ["api/env.py", "fixture/pyvenv.cfg"]
