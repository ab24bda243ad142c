from django.urls import include, path

from company.core.discovery import routes_of
from company.web.admin.site import site
from company.web.api.routes import endpoint_route
from company.web.pages import assets

urlpatterns = [
    path("api/", include([*routes_of("agents.api", "tasks.api", "company.api"), endpoint_route()])),
    path("admin/", site.urls),
    *assets.urlpatterns,
    *routes_of("company.pages", "tasks.pages", "agents.pages"),
]
