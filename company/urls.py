from django.urls import include, path

from company.admin.site import site
from company.discovery import routes_of

urlpatterns = [
    path("api/", include(routes_of("agents.api", "tasks.api", "company.api"))),
    path("admin/", site.urls),
    *routes_of("company.pages", "tasks.pages", "agents.pages"),
]
