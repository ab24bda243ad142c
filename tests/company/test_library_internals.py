"""The internals that Pulseboard uses of each library with an upper bound in pyproject.toml.

Django's query compiler is covered by test_prepared.py.
"""

import inspect
import queue
import socket

import httpcore
import httpx
import pytest
from celery.beat import Service
from celery.worker import state
from django import forms
from django.contrib import admin
from django.db import DataError, OperationalError, connection, transaction
from django.db.backends.postgresql import base as postgresql
from granian.constants import Interfaces
from granian.server import MTServer
from kombu import Connection
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from opentelemetry.sdk.trace import TracerProvider
from rest_framework.request import Request
from unfold.admin import ModelAdmin

from agents.llm.client import load_litellm
from agents.telemetry import otlp
from company.celery import app
from company.db.statements import execute
from company.ops.server import broker


def parameters_of(function):
    return list(inspect.signature(function).parameters)


def test_django_calls_post_clean_once_a_forms_fields_are_clean():
    seen = []

    class Form(forms.Form):
        number = forms.IntegerField()

        def _post_clean(self):
            seen.append(dict(self.cleaned_data))

    assert Form({"number": "1"}).is_valid()
    assert seen == [{"number": 1}]


@pytest.mark.parametrize(
    "hook",
    ["save_form", "save_model", "save_related", "construct_change_message", "log_addition", "log_change"],
)
def test_the_admin_saves_through_the_hooks_that_actions_replace(hook):
    assert hook in admin.ModelAdmin._changeform_view.__code__.co_names


def test_unfold_leaves_saving_and_deleting_to_djangos_views():
    assert ModelAdmin._changeform_view is admin.ModelAdmin._changeform_view
    assert ModelAdmin._delete_view is admin.ModelAdmin._delete_view


def test_djangos_postgresql_backend_has_the_parts_that_are_overridden():
    assert parameters_of(postgresql.DatabaseWrapper.get_new_connection) == ["self", "conn_params"]
    for hook in ("commit", "rollback", "savepoint", "savepoint_commit", "savepoint_rollback"):
        assert f"_{hook}" in inspect.unwrap(getattr(postgresql.DatabaseWrapper, hook)).__code__.co_names


def test_a_repeated_statement_keeps_percent_signs_and_text(db):
    for text in ("é %s ?", "'"):
        assert execute(connection, "SELECT '5%%' || %s", [text]).rows == [(f"5%{text}",)]


@pytest.mark.skipif(connection.vendor != "postgresql", reason="It needs PostgreSQL.")
def test_a_prepared_statement_outlasts_a_rollback_and_raises_djangos_errors(transactional_db):
    sql = "SELECT 6 / %s, now()"
    with pytest.raises(DataError, match="division by zero"), transaction.atomic():
        [(_, began)] = execute(connection, sql, [2]).rows
        assert execute(connection, sql, [3]).rows == [(2, began)] and began.utcoffset().seconds == 0
        execute(connection, sql, [0])
    assert execute(connection, sql, [6]).rows[0][0] == 1
    plans = "SELECT count(*) FROM pg_prepared_statements WHERE statement = %s"
    assert execute(connection, plans, [sql % "$1"]).rows == [(1,)]

    for sql in ("SELECT pg_terminate_backend(pg_backend_pid())", "SELECT 1"):
        with pytest.raises(OperationalError):
            execute(connection, sql, [])
    connection.close()


def test_drf_keeps_djangos_request(rf):
    request = rf.get("/")
    assert Request(request)._request is request


def test_granian_calls_the_methods_that_are_overridden():
    called = {
        name
        for cls in MTServer.__mro__
        for method in vars(cls).values()
        if inspect.isfunction(method)
        for name in method.__code__.co_names
    }
    assert {"_check_gil", "_serve_loop"} <= called
    assert parameters_of(MTServer._check_gil) == ["self"]
    assert parameters_of(MTServer._serve_loop) == ["self", "spawn_target", "target_loader"]


def test_granian_has_the_attributes_that_the_serve_loop_reads():
    server = MTServer(
        "company.wsgi:application",
        port=1234,
        interface=Interfaces.WSGI,
        log_enabled=False,
        log_dictconfig={"handlers": {}, "loggers": {}, "incremental": True},
    )
    assert (server.bind_addr, server.bind_port) == ("127.0.0.1", 1234)
    assert not server.interrupt_signal
    assert not server.interrupt_children


def test_kombu_sends_and_receives_through_the_overridden_channel(monkeypatch):
    monkeypatch.setattr(broker, "LONGEST_QUEUE", 1)
    with Connection(transport=broker.Transport) as link, link.SimpleQueue("internals") as jobs:
        jobs.put("kept")
        jobs.put("dropped")
        message = jobs.get(timeout=5)
        message.ack()
        assert message.payload == "kept"
        with pytest.raises(queue.Empty):
            jobs.get_nowait()


def test_celerys_worker_stops_when_its_flag_is_set(monkeypatch):
    monkeypatch.setattr(state, "should_stop", 0)
    with pytest.raises(SystemExit):
        state.maybe_shutdown()


def test_celery_beat_makes_a_new_scheduler_once_the_old_one_is_dropped(monkeypatch):
    monkeypatch.setattr(Service, "get_scheduler", lambda self: object())
    service = Service(app)
    first = service.scheduler
    assert vars(service).pop("scheduler") is first
    assert service.scheduler is not first


def test_httpx_clients_take_the_changed_default_limits():
    load_litellm()
    with httpx.Client() as client:
        assert client._transport._pool._max_connections > 10_000


def test_litellms_clients_follow_no_redirects():
    litellm = load_litellm()
    from litellm.llms.custom_httpx.http_handler import HTTPHandler

    assert HTTPHandler().client.follow_redirects is False
    assert litellm.client_session.follow_redirects is False


def test_httpcore_reads_through_the_replaced_method():
    load_litellm()
    with socket.create_server(("127.0.0.1", 0)) as server:
        stream = httpcore.SyncBackend().connect_tcp(*server.getsockname())
        stream.close()
    assert stream.read.__name__ == "read_until_hung_up"


def test_litellm_has_the_parts_of_a_stream_that_are_read_or_replaced():
    stream = load_litellm().completion("openai/m", [], stream=True, mock_response="Hello")
    parts = ("chunks", "received_finish_reason", "intermittent_finish_reason")
    assert all(hasattr(stream, name) for name in (*parts, "_build_complete_streaming_response"))


def test_mcps_session_manager_serves_single_requests():
    assert {"json_response", "stateless", "max_request_body_size"} <= set(
        parameters_of(StreamableHTTPSessionManager)
    )
    assert parameters_of(StreamableHTTPSessionManager.handle_request) == ["self", "scope", "receive", "send"]


def test_opentelemetry_asks_for_one_id_per_span():
    ids = otlp._ChosenIds()
    ids.trace_id, ids.span_id = 7, 9
    span = TracerProvider(id_generator=ids, shutdown_on_exit=False).get_tracer("test").start_span("run")
    assert (span.get_span_context().trace_id, span.get_span_context().span_id) == (7, 9)
    assert not span.get_span_context().trace_flags.random_trace_id
