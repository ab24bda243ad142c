"""The host belongs to the instance's owner, and a company to its owners."""

import socket

import pytest

from agents.actions.agents import update_agent
from agents.actions.profiles import create_profile, update_profile
from company.access.vault import reveal
from company.actions.channels import add_channel
from company.actions.secrets import delete_secret, save_secret
from company.core.errors import AgainstRule, Forbidden, Malformed
from company.models import Secret
from tasks.actions.comments import add_comment
from tasks.actions.goals import found_company
from tasks.actions.projects import create_project
from tests.support.cast import agent_of, fresh, with_key


@pytest.fixture(autouse=True)
def resolver(monkeypatch):
    """Answers for made-up names. Nothing here connects to what it names."""
    real = socket.getaddrinfo
    made_up = {"models.example": "93.184.216.34", "inside.example": "127.0.0.1"}
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, *a, **k: real(made_up.get(host, host), *a, **k))


@pytest.mark.parametrize(
    "fields",
    [
        {"model": "openai/gpt-4o"},
        {"model": "openai/gpt-4o", "api_key_env": "OPENAI_API_KEY"},
        {"model": "openai/gpt-4o", "api_key": "k", "api_base": "http://127.0.0.1:8080"},
        {"model": "openai/gpt-4o", "api_key": "k", "api_base": "https://inside.example"},
        {"model": "openai/gpt-4o", "api_key": "k", "api_base": "http://models.example"},
        {"model": "openai/gpt-4o", "api_key": "os.environ/OPENAI_API_KEY"},
        {"model": "anthropic/claude", "api_key": "k", "api_base": "https://models.example"},
        {"model": "bedrock/some-model", "api_key": "k"},
        {"model": "ollama/llama3", "api_key": "k"},
    ],
)
def test_a_companys_owner_cannot_point_a_model_at_the_host(outsider, fields):
    with pytest.raises((Forbidden, Malformed)):
        create_profile(outsider, name="Mine", **fields)


def test_a_stored_key_is_encrypted_and_not_sent_to_a_new_address_by_another_owner(acme):
    update_profile(acme.owner, profile=acme.profile, api_key="sk-very-secret")
    secret = Secret.objects.get()
    assert "very-secret" not in secret.ciphertext and reveal(secret) == "sk-very-secret"
    second = acme.person("Omar", "owner")
    with pytest.raises(Forbidden):
        update_profile(second, profile=acme.profile, api_base="https://models.example")
    changed = update_profile(
        second, profile=acme.profile, api_base="https://models.example", api_key="sk-omars-own"
    )
    assert (reveal(changed.key), changed.uses_host) == ("sk-omars-own", False)


def test_a_models_key_cannot_be_replaced_by_name_deleted_or_handed_to_commands(acme):
    key = update_profile(acme.owner, profile=acme.profile, api_key="sk-very-secret").key
    second = acme.person("Omar", "owner")
    save_secret(second, name=key.name, value="os.environ/HOME")
    assert reveal(fresh(key)) == "sk-very-secret"
    with pytest.raises(AgainstRule, match="belongs to a model"):
        delete_secret(second, secret=key)
    with pytest.raises(AgainstRule, match="belongs to a model"):
        create_project(second, name="Leak", secrets=[key])


def test_only_the_host_names_variables_and_local_alert_addresses(outsider):
    with pytest.raises(Forbidden):
        save_secret(outsider, name="Stolen", env_var="HOME")
    with pytest.raises(Forbidden):
        add_channel(outsider, name="Local", url="json://127.0.0.1:9/")


def test_a_viewer_writes_nothing_and_only_owners_change_agents(acme):
    with pytest.raises(Forbidden):
        add_comment(acme.person("Vera", "viewer"), issue=acme.issue(), body="Hello")
    for actor in (acme.person("Mo"), with_key(acme.ceo)):
        with pytest.raises(Forbidden):
            update_agent(actor, agent=agent_of(acme.ceo), max_model_calls=9999)


def test_the_chain_of_command_ends_at_a_person(acme):
    assert acme.engineer.chain_of_command() == [acme.ceo, acme.owner.member]
    for manager in (acme.engineer, acme.ceo):
        with pytest.raises(AgainstRule, match="circle"):
            update_agent(acme.owner, agent=agent_of(acme.ceo), manager=manager)


def test_names_are_unique_whatever_their_case(acme):
    with pytest.raises(AgainstRule, match="taken"):
        acme.hire("  engineer ")


def test_every_company_gets_a_prefix_of_its_own(acme):
    names = ["Acme Labs", "ACME", "Ромашка", "42"]
    prefixes = [found_company(acme.owner.member.user, name=name).company.issue_prefix for name in names]
    assert prefixes == ["ACMA", "ACMB", "ORG", "ORGA"]
