"""Signing in and out."""

from django.contrib import auth, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import path
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from company.actions.sign_in import redeem_link
from company.errors import Refusal


@never_cache
@require_GET
def open_link(request: HttpRequest, token: str) -> HttpResponse:
    try:
        auth.login(request, redeem_link(token))
    except Refusal as refusal:
        if not request.user.is_authenticated:
            messages.error(request, refusal.message)
            return redirect("/login")
    return redirect("/")


urlpatterns = [path("login/<str:token>", open_link)]
