from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

from django.apps import apps
from django.db import connection

from company import migrations
from company.actions.roles import built_in_roles
from company.models import Role


def test_built_in_roles_gain_the_new_tools_unless_their_owner_has_changed_them(acme, outsider):
    name = next(Path(migrations.__file__).parent.glob("*_new_tools_for_roles.py")).stem
    migration = import_module(f"company.migrations.{name}")
    for slug, (first, _) in migration.HISTORY.items():
        Role.objects.filter(slug=slug).update(tools=sorted(first))
    narrowed = Role.objects.filter(company=outsider.company, slug="analyst")
    narrowed.update(tools=["read_file"])
    migration.add_tools(apps, SimpleNamespace(connection=connection))
    assert narrowed.get().tools == ["read_file"]
    for role in Role.objects.filter(company=acme.company):
        assert sorted(role.tools) == sorted(built_in_roles()[role.slug]["tools"])
