"""Outside agents are set up with fields."""

from agents.adapters.stored_secrets import unseal
from agents.models import Agent
from tests.support.cast import fresh
from tests.support.visiting import admin_page, errors_of, open_form, signed_in


def test_a_coding_agent_is_set_up_and_changed_field_by_field(acme):
    maria = signed_in(acme.owner)
    add = open_form(maria, "/admin/agents/agent/add/")
    fields = {"name": "Coder", "role": acme.engineer.role_id, "adapter": "process"}
    assert "needs the command" in str(errors_of(add(**fields, preset="acp"))["command"])
    assert "NAME=value" in str(errors_of(add(**fields, preset="codex", env="oops"))["env"])
    assert "whole path" in str(errors_of(add(**fields, preset="codex", readable="here"))["readable"])
    more = {
        "args": '--model "big one"',
        "env": "SHOP_KEY=key-123456789",
        "fallback_model_id": acme.profile.pk,
    }
    assert not errors_of(add(**fields, **more, preset="codex", url="https://left.over"))
    agent = Agent.objects.get(adapter="process")
    stored = {
        **{"preset": "codex", "command": "codex", "args": ["--model", "big one"], "timeoutSeconds": 3600},
        **{"env": {"SHOP_KEY": "[secret]"}, "readable": [], "fallbackModelId": str(acme.profile.pk)},
    }
    assert (agent.adapter_config, agent.model) == (stored, None)

    one_tab, another = (open_form(maria, admin_page(agent)) for _ in range(2))
    assert not errors_of(one_tab(preset="gemini", fallback_model_id=""))
    assert not errors_of(another(timeout_seconds="60"))
    del stored["fallbackModelId"]
    assert fresh(agent).adapter_config == stored | {
        "preset": "gemini",
        "command": "gemini",
        "timeoutSeconds": 60,
    }
    assert unseal(fresh(acme.company), agent.pk, ["SHOP_KEY"]) == {"SHOP_KEY": "key-123456789"}

    assert not errors_of(open_form(maria, admin_page(agent))(adapter="http", url="http://127.0.0.1:9/wake"))
    assert (fresh(agent).adapter_config["url"], fresh(agent).adapter_config.get("preset")) == (
        "http://127.0.0.1:9/wake",
        None,
    )
    assert fresh(agent).adapter_config["publicKey"] in maria.get(admin_page(agent)).text
