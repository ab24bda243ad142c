from typing import Any

from unfold.widgets import UnfoldAdminTextInputWidget

from company.access.actor import Actor
from company.admin.archivable import ArchivableAdmin
from company.admin.base import register, without_fields
from company.web.admin.fields import new_secret_field
from company.web.admin.forms import ActionForm
from tasks.actions.archiving import archive_project
from tasks.actions.projects import HOST_SETTINGS, OWNER_SETTINGS, create_project, update_project
from tasks.models import Project


class ProjectForm(ActionForm):
    forge_token = new_secret_field(label="New token")

    def clean_delivery(self) -> str:
        return self.cleaned_data["delivery"] or self.instance.delivery


@register(Project)
class ProjectAdmin(ArchivableAdmin):
    section, icon = "Work", "folder"
    about = "Issues that share a repository, the check that their work must pass, and what commands may use."
    changed_by = "member"
    form = ProjectForm
    fieldsets = (
        (None, {"fields": ("name", "goal", "description")}),
        ("Repository", {"fields": ("cwd", "repo_url", "branch")}),
        (
            "GitHub, GitLab or Gitea",
            {
                "fields": (
                    "forge",
                    "forge_token",
                    "forge_api_url",
                    "delivery",
                    "follows_issues",
                    "issue_label",
                )
            },
        ),
        ("Commands", {"fields": ("setup_command", "check_command", "variables", "secrets", "is_trusted")}),
        ("Network", {"fields": ("installs_packages", "allowed_hosts", "allows_network")}),
    )
    list_display = ("label", "goal", "check_command", "installs_packages")
    list_select_related = ("goal",)
    search_fields = ("name",)
    ordering = ("name",)
    set_archived = archive_project
    archiving = "It leaves the menus, and gets no new issues. First end or move its open ones."

    def get_readonly_fields(self, request: Any, obj: Any = None) -> list[Any]:
        actor = self.actor_for(request, obj)
        of_owners = () if actor and actor.is_owner else OWNER_SETTINGS
        of_host = () if actor and actor.is_host else HOST_SETTINGS
        return [*super().get_readonly_fields(request, obj), *of_owners, *of_host]

    def get_fieldsets(self, request: Any, obj: Any = None) -> Any:
        # Only owners may list secrets, and a new project has nothing to show where it cannot be set.
        locked = self.get_readonly_fields(request, obj)
        hidden = [name for name in locked if name == "secrets" or obj is None]
        hidden += ["forge_token"] * ("forge" in locked)
        return without_fields(super().get_fieldsets(request, obj), hidden)

    def formfield_for_dbfield(self, db_field: Any, request: Any, **kwargs: Any) -> Any:
        if db_field.name in ("cwd", "repo_url", "forge_api_url"):
            kwargs["widget"] = UnfoldAdminTextInputWidget
        if db_field.name == "delivery":
            kwargs["required"] = False
        return super().formfield_for_dbfield(db_field, request, **kwargs)

    def create(self, actor: Actor, values: dict[str, Any]) -> Project:
        return create_project(actor, **values)

    def update(self, actor: Actor, project: Project, values: dict[str, Any]) -> None:
        update_project(actor, project=project, **values)
