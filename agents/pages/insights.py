"""How well the agents work, in figures and charts."""

from datetime import date
from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from agents.api.insights import PeriodQuery
from agents.insights.figures import COLUMNS, Column, Period, Totals, over_time, read_figures
from agents.routing.queries import accuracy
from company.actor import Actor
from company.api.parsing import parse_query
from company.pages.frame import route

PERIODS = (7, 30, 90, 365)


class Choice(PeriodQuery):
    #: The id of the agent or the role that the charts are about.
    of: str = ""


def show(request: HttpRequest, actor: Actor) -> HttpResponse:
    choice = parse_query(Choice, request)
    period = Period(choice.days)
    figures = read_figures(actor.company_id, period)
    roles = {str(member.role): member.role_id for member in figures.by_agent}
    chosen = [member for member in figures.by_agent if choice.of in (str(member.id), str(member.role_id))]
    totals = Totals.of(figures.by_agent[member] for member in chosen) if chosen else figures.whole
    bars = over_time(actor.company_id, period, chosen or None)
    context = {
        "period": period,
        "periods": PERIODS,
        "chosen": choice.of if chosen else "",
        "columns": COLUMNS,
        "charts": [_chart(column, totals, bars, period) for column in COLUMNS],
        "roles": _table({(roles[name], name): each for name, each in figures.by_role.items()}),
        "agents": _table({(member.id, member): each for member, each in figures.by_agent.items()}),
        "has_history": figures.whole != Totals(),
        "routing": accuracy(actor.company_id, period.start),
    }
    return render(request, "agents/insights/page.html", context)


def _chart(column: Column, totals: Totals, bars: dict[date, Totals], period: Period) -> dict[str, Any]:
    prefix = "Week from " if period.days_per_bar > 1 else ""
    return {
        "column": column,
        "words": column.words(totals),
        "label": "By week" if prefix else "By day",
        "bars": [
            (f"{prefix}{day.day} {day:%b}", column.value(each) or 0, column.words(each))
            for day, each in bars.items()
        ],
    }


def _table(groups: dict[tuple[UUID | None, Any], Totals]) -> list[dict[str, Any]]:
    """Each cell has a bar, whose length is a percentage: of the whole for a share, else of the highest."""
    scales = [
        1 if column.is_share else max((column.value(each) or 0 for each in groups.values()), default=0) or 1
        for column in COLUMNS
    ]
    return [
        {
            "id": str(id),
            "subject": subject,
            "cells": [
                (column.words(totals), round(100 * (column.value(totals) or 0) / scale))
                for column, scale in zip(COLUMNS, scales, strict=True)
            ],
        }
        for (id, subject), totals in groups.items()
    ]


urlpatterns = [route("insights", get=show)]
